/** Finds the blobs that the store still needs. It reads the logs themselves, not the search index. */

import { Baseline } from "../../files/baseline.js";
import { type Expiry, workspaceIds } from "../../files/rewrite.js";
import { type Bookmark, bookmark, isBookmarkValid } from "../../sessions/bookmark.js";
import { allTranscripts } from "../../sessions/files.js";
import { CODECS, type TranscriptFile } from "../../sessions/transcript.js";
import type { Codec } from "../../storage/codec.js";
import { viewing } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { checkVersion } from "../../storage/format-version.js";
import { framed } from "../../storage/framed.js";
import type { Home } from "../../storage/home.js";
import { experienceRecords } from "../../workspaces/experiences.js";

const FIELD = Buffer.from("blobs");

export interface ReferringLog {
  path: string;
  codec: Codec;
  sessionId?: string;
  workspaceId?: string;
}

/** Describes a transcript, which is the only file of a session that refers to blobs. */
export const transcriptLog = ({ id, path, format }: TranscriptFile): ReferringLog => ({
  path,
  codec: CODECS[format],
  sessionId: id,
});

export function allLogs(home: Home): ReferringLog[] {
  const { ledger, storeLog } = home.paths;
  const transcripts = allTranscripts(home).map(transcriptLog);
  const ledgers = workspaceIds(home).map((id) => ({ path: ledger(id), codec: framed, workspaceId: id }));
  return [...transcripts, ...ledgers, { path: storeLog, codec: framed }];
}

/** The items whose references are ignored, as when previewing their removal. */
export interface Exclusions {
  sessions?: Set<string>;
  /** Ignore packed sessions, whose packs contain their own copies of the blobs. */
  packed?: true;
  experiences?: Set<string>;
  checkpoints?: Map<string, Expiry>;
}

/**
 * The set of referenced blobs. A repeated `update` reads only new records, so a caller can do the slow first
 * scan without a lock, and then catch up while holding one.
 */
export class References {
  readonly blobs = new Set<string>();
  /** The logs with unreadable bytes, by path. The lost records may refer to any blob. */
  readonly damaged = new Map<string, ReferringLog>();
  readonly #home: Home;
  readonly #without: Exclusions;
  readonly #read = new Map<string, Bookmark & { inode: number }>();

  constructor(home: Home, without: Exclusions = {}) {
    this.#home = home;
    this.#without = without;
  }

  update(onProgress?: (done: number, total: number) => void): this {
    const { sessions, experiences, checkpoints } = this.#without;
    const logs = allLogs(this.#home).filter(({ sessionId = "" }) => !sessions?.has(sessionId));
    for (const [index, log] of logs.entries()) {
      this.add(log, checkpoints?.get(log.workspaceId ?? "")?.offset);
      onProgress?.(index + 1, logs.length);
    }
    for (const id of workspaceIds(this.#home).filter((each) => !checkpoints?.get(each)?.baseline)) {
      for (const blob of Baseline.load({ home: this.#home, id })?.blobs() ?? []) this.blobs.add(blob);
    }
    for (const { id, blobs } of experienceRecords(this.#home))
      if (!experiences?.has(id)) this.blobs.add(blobs[0]);
    return this;
  }

  add(log: ReferringLog, from = 0): this {
    ifPresent(() =>
      viewing(log.path, (view) => {
        if (view.packed && this.#without.packed) return;
        const mark = this.#read.get(log.path);
        let offset = mark?.inode === view.inode && isBookmarkValid(mark, view) ? mark.offset : from;
        const [first] = offset === from ? log.codec.read(view, 0, view.size) : [];
        if (first?.kind === "record") checkVersion(log.path, Number(Object(first.record).format ?? 0));
        for (const item of log.codec.read(view, offset, view.size, FIELD)) {
          if (item.kind === "torn") break;
          offset = item.end;
          if (item.kind === "damaged") {
            this.damaged.set(log.path, log);
            const text = view.bytes(item.offset, item.end - item.offset).toString("latin1");
            for (const [hash] of text.matchAll(/[0-9a-f]{64}/g)) this.blobs.add(hash);
          }
          const { type, blobs } = Object(item.kind === "record" && item.record);
          // `update` adds the blobs of experiences separately, since a forgotten experience needs no blob.
          if (Array.isArray(blobs) && type !== "experience") for (const blob of blobs) this.blobs.add(blob);
        }
        this.#read.set(log.path, { ...bookmark(view, offset), inode: view.inode });
      }),
    );
    return this;
  }
}
