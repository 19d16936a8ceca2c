/** Rebuilds an agent's original lines from an imported session. Amended entries use their last version. */

import { basename } from "node:path";
import type { Reader, RebuildContext } from "../../agents/reader.js";
import { asAppended } from "../../context/restore.js";
import { asObject, type Json, replacePointers } from "../../model/json.js";
import { isReread, type RecordOf, type SessionRecord } from "../../model/records.js";
import { isBlobHash } from "../../model/validate.js";
import type { Blobs } from "../../sessions/record-source.js";
import { readRecords, readSince, recordsAt, type TranscriptFile } from "../../sessions/transcript.js";
import type { Home } from "../../storage/home.js";
import { isConversationDraft } from "./alignment.js";

export type KeptLine =
  /** `seq` and `hash` are from the line's first record. `dropped` is set if the source later removed it. */
  | { line: Json; seq: number; hash: string; dropped: boolean }
  /** The source was cut back here, to record `cutTo`. `cutAfter` is that record's key, if it has one. */
  | { cutAfter: string | undefined; cutTo: number; seq: number };

export interface KeptSource {
  /** The path of the agent's file at the last import. */
  path: string | undefined;
  /** The names of all the files that the session was ever read from. */
  names: ReadonlySet<string>;
  /** The `seq` of each key's first record. */
  seqs: ReadonlyMap<string, number>;
  /** Whether the reader can rebuild every record. */
  isWhole: boolean;
  lines(session: Omit<RebuildContext, "entry" | "keys">): Generator<KeptLine>;
}

/** Whether a record is a rewind that the import inferred, rather than one that the source states. */
const isCut = (record: SessionRecord): record is RecordOf<"rewind"> =>
  record.type === "rewind" && !record.cause && !record.native;

function withBlobs(record: SessionRecord, blobs: Blobs): SessionRecord {
  if (!record.blobs) return record;
  const text = (hash: Json) => (isBlobHash(hash) ? blobs(hash)?.toString() : undefined);
  const native = record.native && replacePointers(record.native, "$blob", text);
  return { ...(record.type === "message" ? asAppended(record, blobs) : record), native };
}

/** Opens a session for rebuilding. Keeps only each key's position in memory, and reads records on demand. */
export function keptSource(home: Home, reader: Reader, file: TranscriptFile, blobs: Blobs): KeptSource {
  const seqs = new Map<string, number>();
  const keys = new Map<number, string>();
  const newest = new Map<string, { seq: number; offset: number }>();
  let path: string | undefined;
  let start = 0;
  let isWhole = true;
  const names = new Set<string>();
  const cuts: { seq: number; to: number }[] = [];
  readSince(file, undefined, {
    restart() {},
    record(record, offset) {
      const { seq, src } = record;
      if (record.type === "cursor") {
        path = record.path;
        for (const name of [basename(path), ...Object.keys(asObject(record.memory.$covers))]) names.add(name);
      }
      if (isReread(record)) {
        start = seq;
        isWhole = true;
        for (const map of [seqs, keys, newest]) map.clear();
      }
      if (isCut(record) && reader.rewinds === "list") cuts.push(record);
      if (src && reader.canRebuild?.(record) === false) isWhole = false;
      if (src?.key === undefined) return;
      if (!seqs.has(src.key)) seqs.set(src.key, seq);
      keys.set(seq, src.key);
      newest.set(src.key, { seq, offset });
    },
  });

  /** Whether a truncation removed record `seq`. A later truncation can cancel an earlier one. */
  function isDropped(seq: number): boolean {
    let limit = Number.POSITIVE_INFINITY;
    for (const cut of cuts.toReversed()) if (cut.seq > seq && cut.seq <= limit) limit = cut.to;
    return seq > limit;
  }

  function entry(key: string): SessionRecord | undefined {
    const place = newest.get(key);
    const [record] = place ? recordsAt(home, file, [place.offset]) : [];
    return record && withBlobs(record, blobs);
  }

  function* lines(session: Omit<RebuildContext, "entry" | "keys">): Generator<KeptLine> {
    const context = { ...session, entry, keys: [...seqs.keys()] };
    for (const record of readRecords(home, file, start)) {
      const { seq, src } = record;
      if (isCut(record)) {
        if (reader.rewinds === "list") yield { cutAfter: keys.get(record.to), cutTo: record.to, seq };
        continue;
      }
      // Every version of a running total is needed, since each tells what was spent by its time.
      const key = reader.reportsTotals && record.type === "usage" ? undefined : src?.key;
      if (!src || (key !== undefined && seqs.get(key) !== seq)) continue;
      const amended = key !== undefined && newest.get(key)?.seq !== seq && entry(key);
      const line = reader.lineOf?.(amended || withBlobs(record, blobs), context);
      if (line !== undefined)
        yield { line, seq, hash: src.hash, dropped: isConversationDraft(record) && isDropped(seq) };
    }
  }
  return { path, names, seqs, isWhole, lines };
}
