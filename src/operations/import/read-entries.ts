/** Appending a source's entries to a transcript. */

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
import type { ByteRange } from "./line-reader.js";
import { type ForeignSource, idOf } from "./source.js";

const BATCH_BYTES = 4 * 1024 * 1024;
const RECORDS_HELD = 16;

/** What the imports of one run share. */
export interface Importer {
  home: Home;
  settings: Settings;
  drift?: Drift;
  /** Nothing may be written to the store. */
  dryRun?: boolean;
}

export interface Entries {
  /** The time of entries in a format that has none. */
  time: string;
  portions(): Iterable<ByteRange>;
  /** Stands after the last range that was taken. */
  cursor(): Cursor;
}

export interface Job<Feed extends Entries = Entries> extends Importer {
  source: ForeignSource;
  feed: Feed;
}

/** Appends the rest of the feed, in batches that each end with a cursor of their own. */
export async function readEntries(job: Job, target: Appender, alignment: EntryAlignment): Promise<void> {
  const { home, settings, source, feed, drift } = job;
  const id = idOf(source);
  let blobs = new BlobBatch(home);
  const offloader = { settings, store: (bytes: Uint8Array) => blobs.add(bytes), toolOf: alignment.tools.of };
  const clean = draftCleaner(home);
  const { updatedAt, createdAt } = target.fold.state;
  // Entries with no time of their own take the one before. In a format with no times, that is the file's.
  let time = (source.identity.createdAt && (updatedAt ?? createdAt)) || feed.time;
  let batch: Draft[] = [];
  let batchBytes: number = 0;
  let committed = target.fold.state.revision;
  const kinds: string[] = [];

  const nextSeq = () => target.fold.state.revision + batch.length + 1;

  const commit = async () => {
    const aliases = alignment.aliases.splice(0);
    if (nextSeq() === committed + 1 && aliases.length === 0) return;
    const cursor = feed.cursor();
    batch.push(clean({ ...cursor, aliases: aliases.length > 0 ? aliases : undefined }));
    if (job.dryRun) blobs = new BlobBatch(home);
    else await blobs.commit();
    target.append(batch);
    drift?.noteKinds(source.reader, cursor, kinds.splice(0));
    batch = [];
    batchBytes = 0;
    committed = target.fold.state.revision;
  };

  for (const { entries, bytes } of feed.portions()) {
    for (const hashed of entries) {
      time = hashed.entry.draft.time ??= time;
      hashed.entry.draft = clean(hashed.entry.draft);
      for (const draft of alignment.place(hashed, nextSeq())) {
        if (!settings.usage) draft.usage = undefined;
        // Named after the source and not the session, so that a copy's requests count once.
        if (draft.usage) draft.usage.key ??= `${id}:${hashed.entry.key ?? nextSeq()}`;
        for (const kind of unknownKinds(source.reader, draft)) kinds.push(kind);
        batch.push(offload(draft, offloader, bytes >= LONG_STRING_CHARS));
        batchBytes += bytes;
      }
    }
    if (batchBytes + blobs.bytes >= BATCH_BYTES) await commit();
    // Nobody can read it yet, so its records need not wait in memory for their blobs.
    else if (target instanceof StagedTranscript && batch.length >= RECORDS_HELD)
      target.append(batch.splice(0));
  }
  batch.push(...alignment.finish(time));
  await commit();
  if (alignment.gaps === 0) return;
  const message = `${source.path}: ${plural(alignment.gaps, "line")} named a parent that is not in the file, and will follow the line before instead. Nothing was left out.`;
  home.warn({ code: "gap", message });
}
