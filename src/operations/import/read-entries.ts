/** Appends the entries read from another agent's file (the source) to a transcript. */

import type { Settings } from "../../config/settings.js";
import type { Cursor, Draft } from "../../model/records.js";
import { plural } from "../../model/text.js";
import { draftCleaner } from "../../secrets/clean.js";
import type { Appender } from "../../sessions/appender.js";
import { LONG_STRING_CHARS, offload } from "../../sessions/artifacts/offload.js";
import { StagedTranscript } from "../../sessions/staged.js";
import { BlobBatch } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";
import type { EntryAlignment } from "./alignment.js";
import { type Drift, unknownKinds } from "./drift.js";
import type { ParsedLine } from "./line-reader.js";
import { type ForeignSource, idOf } from "./source.js";

const BATCH_BYTES = 4 * 1024 * 1024;
const RECORDS_HELD = 16;

/** The state shared by the imports of one run. */
export interface Importer {
  home: Home;
  settings: Settings;
  drift?: Drift;
  dryRun?: boolean;
}

export interface Entries {
  /** The timestamp to use if the format has none. */
  time: string;
  readLines(): Iterable<ParsedLine>;
  /** Returns a cursor (a read position in the source) after the last line read. */
  cursor(): Cursor;
}

export interface Job<Feed extends Entries = Entries> extends Importer {
  source: ForeignSource;
  feed: Feed;
}

/** Appends the feed's remaining entries to a transcript, in batches that each end with a cursor record. */
export async function readEntries(job: Job, target: Appender, alignment: EntryAlignment): Promise<void> {
  const { home, settings, source, feed, drift } = job;
  const id = idOf(source);
  let blobs = new BlobBatch(home);
  const offloader = { settings, store: (bytes: Uint8Array) => blobs.add(bytes), toolOf: alignment.tools.of };
  const clean = draftCleaner(home);
  const { updatedAt, createdAt } = target.fold.state;
  // An entry with no time takes the previous entry's. If the format has no times, the file's is used.
  let time = (source.identity.createdAt && (updatedAt ?? createdAt)) || feed.time;
  let batch: Draft[] = [];
  let batchBytes = 0;
  let committed = target.fold.state.revision;
  const kinds: string[] = [];

  const nextSeq = () => target.fold.state.revision + batch.length + 1;

  const commit = async () => {
    const aliases = alignment.aliases.splice(0);
    if (nextSeq() === committed + 1 && aliases.length === 0) return;
    const cursor = feed.cursor();
    batch.push(clean({ ...cursor, aliases: aliases.length > 0 ? aliases : undefined }));
    if (job.dryRun) blobs = new BlobBatch(home);
    else if (blobs.size > 0) await blobs.commit({ grouped: true });
    target.append(batch);
    drift?.noteKinds(source.reader, cursor, kinds.splice(0));
    batch = [];
    batchBytes = 0;
    committed = target.fold.state.revision;
  };

  for (const { entries, bytes } of feed.readLines()) {
    for (const hashed of entries) {
      time = hashed.entry.draft.time ??= time;
      hashed.entry.draft = clean(hashed.entry.draft);
      for (const draft of alignment.place(hashed, nextSeq())) {
        if (!settings.usage) draft.usage = undefined;
        // `id` comes from the source even in a copy, so a copy's requests get the same keys and count once.
        if (draft.usage) draft.usage.key ??= `${id}:${hashed.entry.key ?? nextSeq()}`;
        for (const kind of unknownKinds(source.reader, draft)) kinds.push(kind);
        batch.push(offload(draft, offloader, bytes >= LONG_STRING_CHARS));
        batchBytes += bytes;
      }
    }
    if (batchBytes + blobs.bytes >= BATCH_BYTES) await commit();
    // A staged transcript is not visible yet, so records can be written before their blobs are committed.
    else if (target instanceof StagedTranscript && batch.length >= RECORDS_HELD)
      target.append(batch.splice(0));
  }
  batch.push(...alignment.finish(time));
  await commit();
  if (alignment.gaps === 0) return;
  const message = `${source.path}: ${plural(alignment.gaps, "line")} named a parent that is not in the file, and will follow the line before instead. Nothing was left out.`;
  home.warn({ code: "gap", message });
}
