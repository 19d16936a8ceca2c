/** An imported session's source, rebuilt from what was kept of it. Entries that were amended come in their last version. */

import type { KeptSession, Reader } from "../agents/reader.js";
import { type Json, replacePointers } from "../model/json.js";
import { isReread, type SessionRecord } from "../model/records.js";
import { isBlobHash } from "../model/validate.js";
import type { Blobs } from "../projection/media.js";
import { asAppended } from "../projection/restore.js";
import { readRecords, readSince, recordsAt, type TranscriptFile } from "../sessions/transcript.js";
import type { Home } from "../storage/home.js";

export type KeptLine =
  /** `seq` is that of the first record that the line gave. */
  | { line: Json; seq: number }
  /** A source that is a list lost its end here. It went on after the entry with this key, or from its start. */
  | { cutAfter: string | undefined; seq: number };

export interface KeptSource {
  /** Where the source was last read from. */
  path: string | undefined;
  /** The `seq` of each key's first record. */
  seqs: ReadonlyMap<string, number>;
  lines(session: Omit<KeptSession, "entry">): Generator<KeptLine>;
}

function withBlobs(record: SessionRecord, blobs: Blobs): SessionRecord {
  if (!record.blobs) return record;
  const text = (hash: Json) => (isBlobHash(hash) ? blobs(hash)?.toString() : undefined);
  const native = record.native && replacePointers(record.native, "$blob", text);
  return { ...(record.type === "message" ? asAppended(record, blobs) : record), native };
}

/** It holds each key's place in memory, and reads the records as they are needed. */
export function keptSource(home: Home, reader: Reader, file: TranscriptFile, blobs: Blobs): KeptSource {
  const [seqs, keys, newest] = [
    new Map<string, number>(),
    new Map<number, string>(),
    new Map<string, { seq: number; offset: number }>(),
  ];
  let [path, start]: [string | undefined, number] = [undefined, 0];
  readSince(file, undefined, {
    restart() {},
    record(record, offset) {
      const { seq, src } = record;
      if (record.type === "cursor") path = record.path;
      if (isReread(record)) {
        start = seq;
        for (const map of [seqs, keys, newest]) map.clear();
      }
      if (src?.key === undefined) return;
      if (!seqs.has(src.key)) seqs.set(src.key, seq);
      keys.set(seq, src.key);
      newest.set(src.key, { seq, offset });
    },
  });

  function entry(key: string): SessionRecord | undefined {
    const place = newest.get(key);
    const [record] = place ? recordsAt(home, file, [place.offset]) : [];
    return record && withBlobs(record, blobs);
  }

  function* lines(session: Omit<KeptSession, "entry">): Generator<KeptLine> {
    for (const record of readRecords(home, file, start)) {
      const { seq, src } = record;
      if (record.type === "rewind" && !record.cause && !record.native) {
        if (reader.rewinds === "list") yield { cutAfter: keys.get(record.to), seq };
        continue;
      }
      if (!src || (src.key !== undefined && seqs.get(src.key) !== seq)) continue;
      const amended = src.key !== undefined && newest.get(src.key)?.seq !== seq && entry(src.key);
      const line = reader.lineOf?.(amended || withBlobs(record, blobs), { ...session, entry });
      if (line !== undefined) yield { line, seq };
    }
  }
  return { path, seqs, lines };
}
