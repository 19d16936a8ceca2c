/** Downloads a remote's packs (archives of log pieces and blobs) into `tmp/`, and rebuilds logs from them. */
import { createHash, type Hash } from "node:crypto";
import { closeSync, ftruncateSync, writeFileSync } from "node:fs";
import { TurnlogError } from "../../../model/errors.js";
import { sha256 } from "../../../model/ids.js";
import type { BlobReader } from "../../../secrets/redact.js";
import { forEachLimited } from "../../../storage/async-fs.js";
import { tryReadBlob } from "../../../storage/blobs.js";
import { viewing } from "../../../storage/file-view.js";
import { ifPresent, openCreating, removeFile, temporaryIn } from "../../../storage/files.js";
import { BLOCK_BYTES, Pack, type PackEntry } from "../../../storage/pack.js";
import type { PrefixHistory, Version } from "./history.js";
import { entryName, type LogRange, type PackRef, REMOTE_LIMITS } from "./manifest.js";
import type { Remote } from "./remote.js";

const OPEN_PACKS = 8;

/** Counts the leading ranges of `version` that the log at `path` matches. `hash` covers those bytes. */
function sharedStart(path: string, version: Version): { count: number; hash: Hash } | undefined {
  return ifPresent(() =>
    viewing(path, (view) => {
      let shared = { count: 0, hash: createHash("sha256") };
      for (const { from, to, sha256 } of version) {
        const hash = shared.hash.copy();
        for (const piece of view.pieces(from, Math.min(to, view.size))) hash.update(piece);
        if (hash.copy().digest("hex") !== sha256) break;
        shared = { count: shared.count + 1, hash };
      }
      return shared;
    }),
  );
}

/** Whether the local log at `path` begins with every byte of the pushed `version`. */
export const beginsWith = (path: string | undefined, version: Version): boolean =>
  path !== undefined && sharedStart(path, version)?.count === version.length;

export class Downloads {
  /** The number of bytes downloaded so far. */
  bytes = 0;
  readonly #remote: Remote;
  readonly #packs = new Map<string, Promise<string>>();
  readonly #files = new Set<string>();
  /** The most recently opened packs, by path. */
  readonly #opened = new Map<string, { pack: Pack; entries: Map<string, PackEntry> }>();

  constructor(remote: Remote) {
    this.#remote = remote;
  }

  /**
   * Downloads the packs that contain these blobs, and returns a blob reader. For any other blob, or if a
   * download failed, the reader tries the local store. If that fails too, it throws the download's error.
   */
  async blobReader(history: PrefixHistory, hashes: Iterable<string>): Promise<BlobReader> {
    const fetched = new Map<string, PromiseSettledResult<string>>();
    const names = new Set([...hashes].flatMap((hash) => history.blobs.get(hash) ?? []));
    await forEachLimited([...names], async (name) => {
      const [result] = await Promise.allSettled([this.#fetch(history, name)]);
      fetched.set(name, result);
    });
    return (hash) => {
      const name = history.blobs.get(hash) ?? "";
      const result = fetched.get(name);
      if (result?.status !== "fulfilled") {
        const local = tryReadBlob(this.#remote.home, hash);
        if (result && typeof local === "string") throw result.reason;
        return local;
      }
      const { pack, entries } = this.#open(history, name, result.value);
      const entry = entries.get(hash);
      const bytes = entry && entry.length <= REMOTE_LIMITS.packBytes ? pack.read(entry) : undefined;
      if (bytes && sha256(bytes) === hash) return bytes;
      throw this.#mismatch(history, name, `blob ${hash}`);
    };
  }

  /**
   * Rebuilds a pushed log in a temporary file, and passes its path to `use`. Leading ranges that the log at
   * `localPath` already has are not downloaded. If a later range is damaged, `use` receives the ranges before
   * it, with `whole` false, and then the error is thrown.
   */
  async withLog<T>(
    history: PrefixHistory,
    version: Version,
    localPath: string | undefined,
    use: (path: string, whole: boolean) => Promise<T>,
  ): Promise<T> {
    const start = localPath === undefined ? undefined : sharedStart(localPath, version);
    const { count = 0, hash = createHash("sha256") } = start ?? {};
    const path = this.temporary();
    const fd = openCreating(path, "wx");
    let size = version[count - 1]?.to ?? 0;
    try {
      try {
        if (localPath !== undefined && size > 0) {
          viewing(localPath, (view) => {
            for (const piece of view.pieces(0, size)) writeFileSync(fd, piece);
          });
        }
        const names = version.slice(count).flatMap(({ packs }) => packs);
        // Prefetch in parallel. A failed download throws below, when its range is appended.
        await forEachLimited(
          names,
          async (name) => void (await Promise.allSettled([this.#fetch(history, name)])),
        );
        for (const range of version.slice(count)) {
          await this.#append(history, range, fd, hash);
          size = range.to;
        }
      } catch (error) {
        ftruncateSync(fd, size);
        if (Object(error).code === "damaged" && size > 0) await use(path, false);
        throw error;
      }
      return await use(path, true);
    } finally {
      closeSync(fd);
      this.#remove(path);
    }
  }

  /** Downloads a pack, and throws unless it opens and each blob listed for it matches its hash. */
  async check(history: PrefixHistory, { name, blobs }: PackRef): Promise<void> {
    this.#open(history, name, await this.#fetch(history, name));
    blobs.forEach(await this.blobReader(history, blobs));
  }

  close(): void {
    for (const { pack } of this.#opened.values()) pack.close();
    this.#opened.clear();
    for (const path of this.#files) this.#remove(path);
    this.#packs.clear();
  }

  async #append(history: PrefixHistory, range: LogRange, fd: number, hash: Hash): Promise<void> {
    const what = `the ${range.kind} of ${range.id}`;
    let left = range.to - range.from;
    for (const name of range.packs) {
      const { pack, entries } = this.#open(history, name, await this.#fetch(history, name));
      const entry = entries.get(range.entry ?? entryName(range));
      if (!entry || entry.length > left) throw this.#mismatch(history, name, what);
      for (let done = 0; done < entry.length; done += BLOCK_BYTES) {
        const piece = Buffer.allocUnsafe(Math.min(BLOCK_BYTES, entry.length - done));
        if (!pack.readInto(piece, entry.offset + done)) throw this.#mismatch(history, name, what);
        hash.update(piece);
        writeFileSync(fd, piece);
      }
      left -= entry.length;
    }
    if (left > 0 || hash.copy().digest("hex") !== range.sha256)
      throw this.#mismatch(history, range.packs.at(-1) ?? "manifest", what);
  }

  #open(history: PrefixHistory, name: string, path: string): { pack: Pack; entries: Map<string, PackEntry> } {
    const known = this.#opened.get(path);
    if (known) return known;
    for (const [oldest, { pack }] of [...this.#opened].slice(0, -OPEN_PACKS)) {
      pack.close();
      this.#opened.delete(oldest);
    }
    try {
      const pack = new Pack(path);
      const opened = { pack, entries: new Map(pack.entries.map((entry) => [entry.name, entry])) };
      this.#opened.set(path, opened);
      return opened;
    } catch (error) {
      if (error instanceof TurnlogError)
        error.message = error.message.replace(path, () => this.#remote.where(history.machine, name));
      throw error;
    }
  }

  #fetch(history: PrefixHistory, name: string): Promise<string> {
    const download = async () => {
      const ref = history.packs.get(name);
      if (!ref) throw this.#mismatch(history, "manifest", name);
      const bytes = await this.#remote.read(history.machine, ref);
      const path = this.temporary();
      const fd = openCreating(path, "wx");
      try {
        writeFileSync(fd, bytes);
      } finally {
        closeSync(fd);
      }
      this.bytes += ref.bytes;
      return path;
    };
    const key = `${history.machine}/${name}`;
    const fetched = this.#packs.get(key) ?? download();
    this.#packs.set(key, fetched);
    return fetched;
  }

  #mismatch({ machine }: PrefixHistory, name: string, what: string): TurnlogError {
    const where = this.#remote.where(machine, name);
    const message = `${where} does not hold ${what} as its manifest says. It is not used.`;
    return new TurnlogError("damaged", message);
  }

  /** Returns a path for a temporary file, which `close` removes. */
  temporary(): string {
    const path = temporaryIn(this.#remote.home.paths.staging);
    this.#files.add(path);
    return path;
  }

  #remove(path: string): void {
    removeFile(path);
    this.#files.delete(path);
  }
}
