/** Writes a bundle's records, notes and blobs. A bundle is a folder of exported sessions. */
import { TurnlogError } from "../../model/errors.js";
import { FORMAT_VERSION, type Format, type Header, type SessionRecord } from "../../model/records.js";
import type { Appender } from "../../sessions/appender.js";
import { withoutIdentity } from "../../sessions/fork.js";
import { missingNotes } from "../../sessions/notes/copy.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";
import { CODECS, readRecords, type TranscriptFile } from "../../sessions/transcript.js";
import { BlobBatch } from "../../storage/blobs.js";
import { writeAtomically } from "../../storage/files.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { outlineOf } from "../merge/outline.js";
import { type Merge, mergeTranscripts } from "../merge/transcripts.js";
import type { Bundle, BundledSession } from "./verify.js";

const BATCH_BYTES = 32 * 1024 * 1024;

/** Writes a session's notes into a bundle, in the bundle's format. */
export function writeNotes(path: string, notes: NoteRecord[], format: Format): void {
  writeAtomically(path, Buffer.concat(notes.map((record) => CODECS[format].encode(record))), { flush: true });
}

/** Stores the bundle's blobs. Call this inside `keepingBlobs`. */
export async function storeBundledBlobs(home: Home, bundle: Pick<Bundle, "blobs">): Promise<void> {
  const batch = new BlobBatch(home);
  for (const read of bundle.blobs.values()) {
    batch.add(read());
    if (batch.bytes >= BATCH_BYTES) await batch.commit();
  }
  await batch.commit();
}

/** Writes the session's records unchanged or, with `merge`, only the records that `target` lacks. */
export function restoreRecords(
  session: Pick<BundledSession, "records">,
  target: Appender,
  merge?: Merge,
): void {
  const records = session.records();
  let batch: SessionRecord[] = [];
  for (const record of merge?.records(records) ?? records) {
    if (batch.push(record) >= 256) {
      target.write(batch);
      batch = [];
    }
  }
  if (batch.length > 0) target.write(batch);
}

/** Writes the session under a new identity. Requests keep their usage keys, so totals count each once. */
export function copyRecords(
  session: BundledSession,
  target: Appender,
  place: Pick<Header, "name" | "parentId">,
): void {
  const header = session.header ?? { type: "header", format: FORMAT_VERSION, source: session.state.source };
  const identity = {
    id: target.id,
    copyOf: session.id,
    sourceId: undefined,
    scope: undefined,
    archived: undefined,
    group: undefined,
  };
  target.append([{ time: session.state.createdAt, ...header, ...identity, ...place }]);
  for (const record of session.records()) if (record.seq > 1) target.write([withoutIdentity(record)]);
}

/** Plans the merge of a bundled session into its stored copy. Throws if the two have diverged. */
export function planMerge(home: Home, session: BundledSession, stored: TranscriptFile): Merge {
  // Called only to throw, before anything is written, if the notes have diverged.
  missingNotes(home, stored.id, session.notes);
  const quiet = withoutWarnings(home);
  const ours = outlineOf(readRecords(quiet, stored));
  const theirs = outlineOf(session.records());
  const merge = mergeTranscripts(ours, theirs);
  if (!merge.divergence) return merge;
  const { seq } = merge.divergence;
  const [next] = readRecords(quiet, stored, seq - 1);
  const how =
    (next?.seq ?? seq) === seq
      ? `differs from ${session.path} from record ${seq} on`
      : `has lost record ${seq}, which ${session.path} has. An import only adds at the end`;
  throw new TurnlogError(
    "conflict",
    `Session ${session.id} is here already, and ${how}. Nothing was imported. To have both, import it under a new name.`,
    { hint: "as-name" },
  );
}
