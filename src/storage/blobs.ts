/**
 * Blobs: byte strings stored once, in files named by their SHA-256. A file gets its name only when it is
 * complete (and flushed, if the store flushes its writes), so a crash does not leave a partial blob.
 */

import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/ids.js";
import { isBlobHash } from "../model/validate.js";
import { createAsync, flushFolders, forEachLimited, renameAsync } from "./async-fs.js";
import { ifPresent, makeFolder, namesIn, temporaryIn } from "./files.js";
import type { Home } from "./home.js";
import { acquire, holding } from "./lock.js";
import type { Pack } from "./pack.js";
import { blobsIn, inEachPack } from "./packed-log.js";

/** Stores bytes as a blob, and returns the blob's hash. */
export type BlobSink = (bytes: Uint8Array) => string;

/** Collects blobs and flushes them together, which costs about as much as flushing one blob. */
export class BlobBatch {
  readonly #home: Home;
  readonly #pending = new Map<string, Uint8Array>();
  #bytes = 0;

  constructor(home: Home) {
    this.#home = home;
  }

  /** The total size of the uncommitted blobs, which are kept in memory. */
  get bytes(): number {
    return this.#bytes;
  }

  readonly add: BlobSink = (bytes) => {
    const hash = sha256(bytes);
    if (!this.#pending.has(hash)) this.#bytes += bytes.length;
    this.#pending.set(hash, bytes);
    return hash;
  };

  /** Returns a blob's bytes, whether or not the blob has been committed. */
  read(hash: string): Buffer {
    const bytes = this.#pending.get(hash);
    return bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : readBlob(this.#home, hash);
  }

  /** Returns the uncommitted blob whose hash starts with `prefix`. */
  startingWith(prefix: string): Buffer | undefined {
    const hash = prefix && [...this.#pending.keys()].find((each) => each.startsWith(prefix));
    return hash ? this.read(hash) : undefined;
  }

  /** Writes the blobs to disk. Call this and append the records that use them within one `keepingBlobs`. */
  async commit(): Promise<void> {
    const { paths, flush } = this.#home;
    const pending = [...this.#pending];
    this.#pending.clear();
    this.#bytes = 0;
    await forEachLimited(pending, async ([hash, bytes]) => {
      // Contents are compared, so that storing a blob again repairs a damaged copy.
      const path = paths.blob(hash);
      if (!existsSync(path) || !readFileSync(path).equals(bytes)) await this.#store(hash, bytes);
    });
    // Flush the folders of existing blobs too: the process that wrote them may not have done so yet.
    if (flush) await flushFolders(pending.map(([hash]) => paths.blobFolder(hash)));
  }

  async #store(hash: string, bytes: Uint8Array): Promise<void> {
    const { paths, flush } = this.#home;
    for (const folder of [paths.staging, paths.blobFolder(hash)])
      if (!existsSync(folder)) makeFolder(folder, flush);
    const temporary = temporaryIn(paths.staging);
    try {
      await createAsync(temporary, bytes, flush);
      await renameAsync(temporary, paths.blob(hash));
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    }
  }
}

/** Runs `work` with garbage collection locked out, so a new blob survives until a record refers to it. */
export function keepingBlobs<T>(home: Home, work: () => T | Promise<T>): Promise<T> {
  return holding(acquire(home.paths.blobsLock, { what: "the store's blobs", shared: true }), work);
}

/** Returns a blob's bytes, from its own file or a pack (a compressed session), or the reason it cannot. */
export function tryReadBlob(home: Home, hash: string): Buffer | "missing" | "damaged" {
  function* copies(): Generator<Buffer | undefined> {
    const loose = () => ifPresent(() => [readFileSync(home.paths.blob(hash))]) ?? [];
    yield* loose();
    yield* inEachPack(home, (pack) =>
      pack.entries.filter(({ name }) => name === hash).map((entry) => pack.read(entry)),
    );
    // Try the file again: another process may have unpacked the blob meanwhile.
    yield* loose();
  }
  let found = false;
  for (const bytes of copies()) {
    if (bytes && sha256(bytes) === hash) return bytes;
    found = true;
  }
  return found ? "damaged" : "missing";
}

export function readBlob(home: Home, hash: string): Buffer {
  const bytes = tryReadBlob(home, hash);
  if (typeof bytes !== "string") return bytes;
  throw new TurnlogError(
    "damaged",
    `${home.paths.blob(hash)} is ${bytes}. Restore it from a backup or a bundle.`,
  );
}

/** Returns the hashes that start with `prefix` (two or more hex digits). Tries packs only if no file does. */
export function findBlobs(home: Home, prefix: string): string[] {
  const names = ifPresent(() => readdirSync(home.paths.blobFolder(prefix))) ?? [];
  const starts = (name: string) => name.startsWith(prefix);
  if (names.some(starts)) return names.filter(starts);
  const inPack = (pack: Pack) => blobsIn(pack).filter(({ name }) => starts(name));
  return [...new Set(Array.from(inEachPack(home, inPack), ({ name }) => name))];
}

/** Lists the blobs that have their own file. Blobs inside a pack are left out: they are deleted with it. */
export const allBlobs = (home: Home): string[] =>
  namesIn(home.paths.blobs).flatMap((folder) => namesIn(join(home.paths.blobs, folder)).filter(isBlobHash));

/** Whether a blob has a file of its own that matches its hash. */
export function isLooseAndSound(home: Home, hash: string): boolean {
  const bytes = ifPresent(() => readFileSync(home.paths.blob(hash)));
  return bytes !== undefined && sha256(bytes) === hash;
}
