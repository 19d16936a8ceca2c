/**
 * Bytes by their SHA-256, stored once. A blob gets its name only when it is whole and on disk, so a
 * name that exists can be trusted.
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
import { blobsIn, inEachPack } from "./packed-log.js";

/** Takes bytes and gives the hash that they will be found under. */
export type BlobSink = (bytes: Uint8Array) => string;

/** Blobs that are flushed together, which costs the disk about as much as flushing one. */
export class BlobBatch {
  readonly #home: Home;
  readonly #pending = new Map<string, Uint8Array>();
  #bytes = 0;

  constructor(home: Home) {
    this.#home = home;
  }

  /** How much is held in memory until the next commit. */
  get bytes(): number {
    return this.#bytes;
  }

  readonly add: BlobSink = (bytes) => {
    const hash = sha256(bytes);
    if (!this.#pending.has(hash)) this.#bytes += bytes.length;
    this.#pending.set(hash, bytes);
    return hash;
  };

  /** A blob's bytes, whether or not they have been committed. */
  read(hash: string): Buffer {
    const bytes = this.#pending.get(hash);
    return bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : readBlob(this.#home, hash);
  }

  /** The uncommitted blob whose hash starts with `prefix`. */
  startingWith(prefix: string): Buffer | undefined {
    const hash = prefix && [...this.#pending.keys()].find((each) => each.startsWith(prefix));
    return hash ? this.read(hash) : undefined;
  }

  /** Call it inside `keepingBlobs`, and append the records that refer to the blobs before leaving. */
  async commit(): Promise<void> {
    const { paths, flush } = this.#home;
    const pending = [...this.#pending];
    this.#pending.clear();
    this.#bytes = 0;
    await forEachLimited(pending, async ([hash, bytes]) => {
      // Comparing, not just finding, means that storing the bytes again mends a damaged copy.
      const path = paths.blob(hash);
      if (!existsSync(path) || !readFileSync(path).equals(bytes)) await this.#store(hash, bytes);
    });
    // The folders of those that were found, too: whoever named one may not have flushed the name yet.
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

/** Keeps collection away from the time when a blob is stored until the reference to it is durable. */
export function keepingBlobs<T>(home: Home, work: () => T | Promise<T>): Promise<T> {
  return holding(acquire(home.paths.blobsLock, { what: "the store's blobs", shared: true }), work);
}

/** A blob's bytes, or why they cannot be had. */
export function tryReadBlob(home: Home, hash: string): Buffer | "missing" | "damaged" {
  function* copies(): Generator<Buffer | undefined> {
    const loose = () => ifPresent(() => [readFileSync(home.paths.blob(hash))]) ?? [];
    yield* loose();
    yield* inEachPack(home, (pack) =>
      pack.entries.filter(({ name }) => name === hash).map((entry) => pack.read(entry)),
    );
    // Its pack may have been unpacked meanwhile.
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

/** The hashes that start with `prefix`, which has at least two hex digits. */
export function findBlobs(home: Home, prefix: string): string[] {
  const names = ifPresent(() => readdirSync(home.paths.blobFolder(prefix))) ?? [];
  const starts = (name: string) => name.startsWith(prefix);
  if (names.some(starts)) return names.filter(starts);
  return [
    ...new Set(
      inEachPack(home, (pack) =>
        blobsIn(pack)
          .map(({ name }) => name)
          .filter(starts),
      ),
    ),
  ];
}

/** Those that are files of their own. A pack's come and go with it. */
export const allBlobs = (home: Home): string[] =>
  namesIn(home.paths.blobs).flatMap((folder) => namesIn(join(home.paths.blobs, folder)).filter(isBlobHash));

/** Whether a blob has a file of its own that matches its hash. */
export function isLooseAndSound(home: Home, hash: string): boolean {
  const bytes = ifPresent(() => readFileSync(home.paths.blob(hash)));
  return bytes !== undefined && sha256(bytes) === hash;
}
