/** Follows a transcript as it grows. The watcher only wakes the reader, which keeps its own offset. */
import { FORMATS, type SessionRecord } from "../model/records.js";
import { FileView } from "../storage/file-view.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { watchChanges } from "../storage/watch.js";
import { items, itemsBackwards, reportDamage, requireTranscript, type TranscriptFile } from "./transcript.js";

const BATCH_BYTES = 1024 * 1024;

export const FOLLOWED_FIRST = 10;

export interface FollowOptions {
  /** How many existing messages to yield first. By default `FOLLOWED_FIRST`. */
  last?: number;
  signal?: AbortSignal;
}

/** Returns the `seq` and end offset of the record just before the last `messages` messages. */
function startingPoint(
  view: FileView,
  file: TranscriptFile,
  messages: number,
): { seq: number; offset: number } {
  let left = messages;
  for (const item of itemsBackwards(view, file.format)) {
    if (item.kind !== "record") continue;
    if (left === 0 || item.record.type === "header") return { seq: item.record.seq, offset: item.end };
    if (item.record.type === "message") left--;
  }
  return { seq: 0, offset: 0 };
}

export async function* followTranscript(
  home: Home,
  id: string,
  options: FollowOptions,
): AsyncGenerator<SessionRecord> {
  let place: { path: string; inode: number; offset: number; seq: number } | undefined;
  let damageCount = 0;
  const paths = FORMATS.map((format) => home.paths.transcript(id, format));

  /** Reads the next records. The file is closed before any is yielded, since the consumer may never return. */
  const readMore = (): { records: SessionRecord[]; hasMore: boolean } => {
    const records: SessionRecord[] = [];
    const file = requireTranscript(home, id);
    const view = ifPresent(() => new FileView(file.path));
    if (!view) return { records, hasMore: false };
    try {
      const { path, inode } = view;
      place ??= { path, inode, ...startingPoint(view, file, options.last ?? FOLLOWED_FIRST) };
      // After a conversion or a repair, offsets are invalid but record numbers still apply.
      if (place.path !== path || place.inode !== inode || place.offset > view.size) {
        place = { path, inode, offset: 0, seq: place.seq };
      }
      const limit = place.offset + BATCH_BYTES;
      for (const item of items(view, file.format, place.offset)) {
        if (item.kind === "torn") break;
        place.offset = item.end;
        if (item.kind !== "record") reportDamage(home, path, item, ++damageCount);
        else if (item.record.seq > place.seq) {
          place.seq = item.record.seq;
          records.push(item.record);
        }
        if (item.end >= limit) return { records, hasMore: true };
      }
      return { records, hasMore: false };
    } finally {
      view.close();
    }
  };

  for await (const _ of watchChanges(home, paths, options.signal)) {
    for (let hasMore = true; hasMore; ) {
      const batch = readMore();
      hasMore = batch.hasMore;
      yield* batch.records;
    }
  }
}
