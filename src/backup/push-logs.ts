/** Working out what a remote lacks of a log, and handing that to an upload with the blobs that it refers to. */
import { createHash } from "node:crypto";
import type { Format } from "../model/records.js";
import { isBlobHash } from "../model/validate.js";
import { CODECS } from "../sessions/transcript.js";
import { tryReadBlob } from "../storage/blobs.js";
import { FileView } from "../storage/file-view.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import type { History } from "./history.js";
import { type About, entryName, type Range } from "./manifest.js";
import type { Upload } from "./upload.js";

const FIELD = Buffer.from("blobs");

export interface LocalLog {
  kind: Range["kind"];
  id: string;
  format: Format;
  path: string;
  about: About;
}

/** Where the whole records end, and the blobs of those after `from`. Damage goes along as it is, but a torn tail does not. */
function scan(view: FileView, format: Format, from: number) {
  const blobs = new Set<string>();
  let [to, damaged] = [from, false];
  for (const item of CODECS[format].read(view, from, view.size, FIELD)) {
    if (item.kind === "torn") break;
    to = item.end;
    damaged ||= item.kind === "damaged";
    const listed = item.kind === "record" && Object(item.record).blobs;
    if (Array.isArray(listed)) for (const hash of listed.filter(isBlobHash)) blobs.add(hash);
  }
  return { to, blobs, damaged };
}

export class LogPusher {
  blobs = 0;
  /** Before compression. */
  bytes = 0;
  /** The blobs that it could not read. */
  readonly unsent = new Set<string>();
  readonly #home: Home;
  readonly #history: History;
  readonly #upload: Upload | undefined;
  readonly #sent = new Set<string>();

  /** With no upload, it only counts. */
  constructor(home: Home, history: History, upload: Upload | undefined) {
    this.#home = home;
    this.#history = history;
    this.#upload = upload;
  }

  /** Gives whether the remote has the blob now. */
  async blob(hash: string): Promise<boolean> {
    if (this.#history.blobs.has(hash) || this.#sent.has(hash)) return true;
    const bytes = tryReadBlob(this.#home, hash);
    if (typeof bytes === "string") {
      const message = `${this.#home.paths.blob(hash)} is ${bytes}, and was not pushed.`;
      this.#home.warn({ code: "damage", message, hint: "doctor" });
      this.unsent.add(hash);
      return false;
    }
    await this.#upload?.addBlob(hash, bytes);
    this.#sent.add(hash);
    [this.blobs, this.bytes] = [this.blobs + 1, this.bytes + bytes.length];
    return true;
  }

  /** Gives the range to list, or nothing if the remote has it all. */
  async log({ path, ...log }: LocalLog): Promise<Range | undefined> {
    const view = ifPresent(() => new FileView(path));
    if (!view) return undefined;
    try {
      const last = this.#history.latest(log.kind, log.id)?.at(-1);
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
      const { to, blobs, damaged } = scan(view, log.format, from);
      const outlivesMore = (log.about.outlives?.length ?? 0) > (last?.about.outlives?.length ?? 0);
      if (to === 0 || (to === from && !outlivesMore)) return undefined;
      if (damaged)
        this.#home.warn({
          code: "damage",
          message: `The ${log.kind} of ${log.id} is damaged, and was pushed as it is.`,
          hint: "doctor",
        });

      for (const blob of blobs) await this.blob(blob);
      const packs =
        (await this.#upload?.addPieces(entryName({ ...log, from }), [from, to], readAndHash)) ?? [];
      this.bytes += to - from;
      return { ...log, from, to, sha256: hash.digest("hex"), packs, time: this.#home.now().toISOString() };
    } finally {
      view.close();
    }
  }
}
