/**
 * Re-imports a session into its existing transcript. Transcripts are append-only, so the old records stay,
 * and a `reread` rewind marks them as superseded. Names, pins, notes and checkpoints are untouched.
 */

import { versionOf } from "../../agents/reader.js";
import { planDrop } from "../../context/drop.js";
import { isMainMessage as isInHistory, unrewoundRecords } from "../../context/history.js";
import { opensTurn } from "../../model/message.js";
import { type Draft, isReread } from "../../model/records.js";
import type { Appender } from "../../sessions/appender.js";
import type { Fold } from "../../sessions/fold.js";
import { appendAtomically, type StagedTranscript } from "../../sessions/staged.js";
import { readRecords, recordsBackwards, type TranscriptFile } from "../../sessions/transcript.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { EntryAlignment, isConversationDraft } from "./alignment.js";
import { Feed } from "./feed.js";
import { type Job, readEntries } from "./read-entries.js";
import { type ForeignSource, sourceLineage } from "./source.js";

/** Returns the history's messages that were appended through turnlog rather than imported. */
function ownMessages(file: TranscriptFile): Draft[] {
  const amended = new Map<number, Draft>();
  const own: Draft[] = [];
  for (const { seq, ...record } of unrewoundRecords(recordsBackwards(file))) {
    if (record.type !== "message" || record.src) continue;
    if (!record.amends) own.push(amended.get(seq) ?? record);
    else if (!amended.has(record.amends.seq))
      amended.set(record.amends.seq, { ...record, amends: undefined });
  }
  return own.reverse();
}

const sourceKey = ({ src }: Draft) => src?.key ?? src?.hash;

/** Returns the keys of the imported entries that the user has dropped from the history. */
function droppedEntries(home: Home, file: TranscriptFile): Set<string> {
  const drops: { to: number; seq: number }[] = [];
  for (const record of unrewoundRecords(recordsBackwards(file)))
    if (record.type === "rewind" && record.cause === "drop") drops.push(record);
  const keys = new Set<string>();
  for (const record of drops.length > 0 ? readRecords(withoutWarnings(home), file) : []) {
    const key = sourceKey(record);
    if (key !== undefined && drops.some(({ to, seq }) => to < record.seq && record.seq < seq)) keys.add(key);
  }
  return keys;
}

/** Drops from the re-imported history the trailing turns that the user had dropped from the old one. */
function dropAgain(staged: StagedTranscript, dropped: Set<string>): void {
  if (dropped.size === 0) return;
  let turns = 0;
  for (const record of unrewoundRecords(staged.backwards())) {
    if (!isInHistory(record) || !opensTurn(record)) continue;
    if (!dropped.has(sourceKey(record) ?? "")) break;
    turns++;
  }
  if (turns > 0) staged.append([planDrop(staged.backwards(), turns)[0]]);
}

/** Marks the existing records as superseded, and appends the whole source. */
export async function appendNewReading(job: Job, target: Appender): Promise<void> {
  const { reader } = job.source;
  target.append([
    { type: "rewind", to: 1, cause: "reread" },
    { type: "update", ...sourceLineage(job.source), reader: versionOf(reader) },
  ]);
  await readEntries(job, target, new EntryAlignment(reader, []));
}

/** Re-imports a session atomically. The caller holds the session's lock, and is inside `keepingBlobs`. */
export function reread(job: Job, file: TranscriptFile): Promise<Fold> {
  return appendAtomically(job.home, file, async (staged) => {
    const { status } = staged.fold.state;
    await appendNewReading(job, staged);
    dropAgain(staged, droppedEntries(job.home, file));
    const own = ownMessages(file);
    if (own.length > 0)
      staged.append([...own, { type: "status", status: status === "open" ? "idle" : status }]);
    return staged.fold;
  });
}

/**
 * Whether the transcript is only an excerpt of the source: the source has every stored message, and also a
 * new one that comes before a stored one. Appending that message would put it out of order.
 *
 * Always false for a database. A database is never partly imported, and is read so often that a second scan
 * would cost too much.
 */
export async function holdsExcerpt(
  home: Home,
  source: ForeignSource,
  file: TranscriptFile,
): Promise<boolean> {
  if (source.snapshot?.inDatabase) return false;
  const quiet = withoutWarnings(home);
  const hasPlace = (draft: Draft) =>
    isConversationDraft(draft) || source.reader.segments?.headerOf(draft.native);
  const here = new Map<string, number>();
  const rehashed = new Map<number, string>();
  for (const record of readRecords(quiet, file)) {
    if (isReread(record)) here.clear();
    if (record.src && hasPlace(record)) here.set(record.src.key ?? record.src.hash, record.seq);
    if (record.type === "cursor") for (const [hash, seq] of record.hashes ?? []) rehashed.set(seq, hash);
  }
  if (here.size === 0) return false;
  for (const [name, seq] of [...here]) here.set(rehashed.get(seq) ?? name, seq);
  const unseen = new Set(here.values());
  let hasNew = false;
  let hasEarlier = false;
  await Feed.reading(quiet, source, (feed) => {
    for (const { entries } of feed.readLines()) {
      for (const { entry, hash, rawHash } of entries.filter(({ entry }) => hasPlace(entry.draft))) {
        const seq = here.get(entry.key ?? hash) ?? here.get(hash) ?? here.get(rawHash());
        if (seq === undefined) hasNew = true;
        else if (unseen.delete(seq) && hasNew) hasEarlier = true;
      }
    }
  });
  return hasEarlier && unseen.size === 0;
}
