/** Uploads the bytes and blobs of a log that are missing from a prefix (a machine's folder on a remote). */
import { createHash } from "node:crypto";
import type { BlobReader } from "../../secrets/redact.js";
import { FileView } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { type LogFile, scanLog } from "./log-files.js";
import type { PrefixHistory } from "./remote/history.js";
import { type About, entryName, type LogRange } from "./remote/manifest.js";
import type { Upload } from "./remote/upload.js";

export interface PushedLog {
  /** The log's new byte range, to list in the manifest. Missing if there is nothing new. */
  range?: LogRange;
  /** The blobs that could not be read, and that the prefix lacks. */
  lostBlobs: string[];
  /** Whether the log has damaged bytes. They are pushed unchanged, but a half-written last record is not. */
  damaged: boolean;
  /** Whether the local log is missing or empty, although the prefix has records of it. */
  isLost?: boolean;
}

export class LogPusher {
  blobs = 0;
  /** The number of new bytes, before compression. */
  bytes = 0;
  readonly #history: PrefixHistory;
  readonly #upload: Upload | undefined;
  readonly #sent = new Set<string>();

  /** Without an `upload`, the pusher only counts blobs and bytes. */
  constructor(history: PrefixHistory, upload: Upload | undefined) {
    this.#history = history;
    this.#upload = upload;
  }

  has(hash: string): boolean {
    return this.#history.blobs.has(hash) || this.#sent.has(hash);
  }

  /** Adds a blob to the upload unless the prefix has it. Returns false if the blob cannot be read. */
  async blob(hash: string, read: BlobReader): Promise<boolean> {
    if (this.has(hash)) return true;
    const bytes = read(hash);
    if (typeof bytes === "string") return false;
    await this.#upload?.addBlob(hash, bytes);
    this.#sent.add(hash);
    this.blobs++;
    this.bytes += bytes.length;
    return true;
  }

  /** Adds a log's new bytes. With `recheck`, the pushed part is also checked for lost blobs and damage. */
  async log(
    { kind, id, format, path, blob }: LogFile,
    { about, time, entry, recheck }: { about: About; time: string; entry?: string; recheck?: boolean },
  ): Promise<PushedLog> {
    const view = ifPresent(() => new FileView(path));
    const last = this.#history.latest(kind, id)?.at(-1);
    if (!view) return { lostBlobs: [], damaged: false, isLost: Boolean(last?.to) };
    try {
      let hash = createHash("sha256");
      const readAndHash = function* (from: number, to: number) {
        for (const piece of view.pieces(from, to)) {
          hash.update(piece);
          yield piece;
        }
      };
      for (const piece of view.pieces(0, Math.min(last?.to ?? 0, view.size))) hash.update(piece);
      const grew = last !== undefined && hash.copy().digest("hex") === last.sha256;
      if (!grew) hash = createHash("sha256");
      const from = grew ? last.to : 0;
      const { to, blobs, damaged } = scanLog(view, format, recheck ? 0 : from);
      const lostBlobs: string[] = [];
      for (const each of blobs) if (!(await this.blob(each, blob))) lostBlobs.push(each);

      const outlivesMore = (about.outlives?.length ?? 0) > (last?.about.outlives?.length ?? 0);
      if (to === 0 || to < from || (to === from && !outlivesMore))
        return { lostBlobs, damaged, isLost: to === 0 && Boolean(last?.to) };
      const name = entry ?? entryName({ kind, id, from });
      const packs = (await this.#upload?.addPieces(name, [from, to], readAndHash)) ?? [];
      this.bytes += to - from;
      const range = { kind, id, format, about, from, to, sha256: hash.digest("hex"), packs, entry, time };
      return { range, lostBlobs, damaged };
    } finally {
      view.close();
    }
  }
}
