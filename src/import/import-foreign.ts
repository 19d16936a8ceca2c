/** Brings one session up to date with another agent's file. The file is only read. */

import { LONG_STRING_CHARS, offload } from "../artifacts/offload.js";
import type { Settings } from "../config/settings.js";
import { importedId } from "../model/ids.js";
import { type Cursor, type Draft, FORMAT_VERSION, type Header } from "../model/records.js";
import { plural } from "../model/text.js";
import type { Appender } from "../sessions/appender.js";
import { loadFold } from "../sessions/fold.js";
import { lockSession } from "../sessions/session-lock.js";
import { StagedTranscript, staging } from "../sessions/staged.js";
import {
  findTranscript,
  itemsNewestFirst,
  readRecords,
  type TranscriptFile,
} from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { BlobBatch, keepingBlobs } from "../storage/blobs.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { Alignment } from "./alignment.js";
import { type ForeignSource, idOf } from "./detect.js";
import { companionsVersion, Feed } from "./feed.js";
import { loadAlignment, saveAlignment } from "./saved-alignment.js";

const BATCH_BYTES = 4 * 1024 * 1024;
const RECORDS_HELD = 16;

interface Job {
  home: Home;
  settings: Settings;
  source: ForeignSource;
  feed: Feed;
}

/** Appends the rest of the feed, in batches that each end with a cursor of their own. */
async function pump(job: Job, target: Appender, alignment: Alignment): Promise<void> {
  const { home, settings, source, feed } = job;
  const id = idOf(source);
  const blobs = new BlobBatch(home);
  const offloader = { settings, store: blobs.add, toolOf: alignment.tools.of };
  // Entries with no time of their own take the one before. In a format with no times, that is the file's.
  let time = (source.identity.createdAt && target.fold.state.updatedAt) || feed.time;
  let [batch, batchBytes]: [Draft[], number] = [[], 0];
  let committed = target.fold.state.revision;

  const nextSeq = () => target.fold.state.revision + batch.length + 1;

  const commit = async () => {
    const aliases = alignment.aliases.splice(0);
    if (nextSeq() === committed + 1 && aliases.length === 0) return;
    batch.push({ ...feed.cursor(), aliases: aliases.length > 0 ? aliases : undefined });
    await blobs.commit();
    target.append(batch);
    [batch, batchBytes, committed] = [[], 0, target.fold.state.revision];
  };

  for (const { entries, bytes } of feed.portions()) {
    for (const { entry, hash } of entries) {
      time = entry.draft.time ??= time;
      for (const draft of alignment.place(entry, hash, nextSeq())) {
        if (!settings.usage) draft.usage = undefined;
        // Named after the source and not the session, so that a copy's requests count once.
        if (draft.usage) draft.usage.key ??= `${id}:${entry.key ?? nextSeq()}`;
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

async function fill(job: Job, staged: StagedTranscript, overrides: Partial<Header>): Promise<Alignment> {
  const { reader, identity } = job.source;
  const { sourceId, parentKey, forkKey, workdir, profile, agentTitle } = identity;
  staged.append([
    {
      type: "header",
      time: identity.createdAt ?? job.feed.time,
      format: FORMAT_VERSION,
      id: staged.id,
      source: reader.source,
      sourceId,
      parentId: parentKey && importedId(reader.source, parentKey),
      forkedFrom: forkKey ? { id: importedId(reader.source, forkKey) } : undefined,
      workdir,
      profile,
      agentTitle,
      ...overrides,
    },
  ]);
  const alignment = new Alignment(reader, []);
  await pump(job, staged, alignment);
  return alignment;
}

/** The last cursor, unless a half-written batch follows it. */
export function lastCursor(file: TranscriptFile): Cursor | undefined {
  for (const item of itemsNewestFirst(file)) {
    if (item.kind === "torn") continue;
    if (item.kind !== "record" || item.record.src) return undefined;
    if (item.record.type === "cursor") return item.record;
  }
  return undefined;
}

/** Whether a snapshot is here already. It takes no lock, so a database of thousands is checked in a moment. */
export function isImported(home: Home, source: ForeignSource): boolean {
  const file = source.snapshot && findTranscript(home, idOf(source));
  if (!file) return false;
  const isWhole = () => {
    const { $version, $companions } = lastCursor(file)?.memory ?? {};
    const current = $version === source.snapshot?.version && $companions === companionsVersion(source);
    return current && loadFold(home, file).damage.count === 0;
  };
  return ifPresent(isWhole) ?? false;
}

async function extend(job: Job, writer: TranscriptWriter, hurried: boolean): Promise<void> {
  const { home, source, feed } = job;
  // What the agent had not written yet when the file was first imported.
  const late = (["workdir", "profile", "agentTitle"] as const).filter(
    (fact) => writer.fold.state[fact] === undefined && source.identity[fact] !== undefined,
  );
  if (late.length > 0) {
    writer.append([
      { type: "update", ...Object.fromEntries(late.map((fact) => [fact, source.identity[fact]])) },
    ]);
  }
  // Damage here is mended from the source, by reading all of it again.
  const resumed = writer.fold.damage.count === 0 && feed.resume(lastCursor(writer.file), hurried);
  if (resumed && feed.exhausted) return;
  const alignment = resumed
    ? loadAlignment(home, writer.file, source.reader)
    : new Alignment(source.reader, readRecords({ ...home, warn() {} }, writer.file));
  alignment.begin(!resumed);
  await pump(job, writer, alignment);
  saveAlignment(home, writer.file, alignment, writer.fold.state.revision);
}

export interface Outcome {
  id: string;
  /** How many records are new. */
  added: number;
  created: boolean;
}

/**
 * Creates or extends the session that belongs to the source. `unwanted` is asked under the session's
 * lock, so a deletion either comes first and is seen, or comes after. `hurried` is as for `Feed.resume`.
 */
export function importForeign(
  home: Home,
  settings: Settings,
  source: ForeignSource,
  { unwanted, hurried = false }: { unwanted?(source: ForeignSource): boolean; hurried?: boolean },
): Promise<Outcome | undefined> {
  const id = idOf(source);
  const create = (feed: Feed) =>
    staging(home, id, settings.format, async (staged) => {
      const alignment = await fill({ home, settings, source, feed }, staged, {});
      await staged.publishAsync();
      if (hurried) saveAlignment(home, staged.file, alignment, staged.fold.state.revision);
      return { id, added: staged.fold.state.revision, created: true };
    });
  const update = async (feed: Feed, file: TranscriptFile) => {
    const writer = new TranscriptWriter(home, file, { release() {} });
    try {
      const before = writer.fold.state.revision;
      await extend({ home, settings, source, feed }, writer, hurried);
      return { id, added: writer.fold.state.revision - before, created: false };
    } finally {
      writer.close();
    }
  };
  return holding(lockSession(home, id), () => {
    const file = findTranscript(home, id);
    if (!file && unwanted?.(source)) return undefined;
    return keepingBlobs(home, () =>
      Feed.reading(home, source, (feed) => (file ? update(feed, file) : create(feed))),
    );
  });
}

/** Fills `staged` with a copy of the source that later imports leave alone. Call it inside `keepingBlobs`. */
export function copyForeign(
  home: Home,
  settings: Settings,
  source: ForeignSource,
  staged: StagedTranscript,
  place: Pick<Header, "name" | "parentId">,
): Promise<unknown> {
  const overrides = { sourceId: undefined, copyOf: idOf(source), ...place };
  return Feed.reading(home, source, (feed) => fill({ home, settings, source, feed }, staged, overrides));
}
