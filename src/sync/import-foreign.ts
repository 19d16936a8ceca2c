/** Brings one session up to date with another agent's file. The file is only read. */
import { LONG_STRING_CHARS, offload } from "../artifacts/offload.js";
import type { Settings } from "../config/settings.js";
import { type Cursor, type Draft, FORMAT_VERSION, type Header } from "../model/records.js";
import { plural } from "../model/text.js";
import type { Appender } from "../sessions/appender.js";
import { importedId } from "../sessions/ids.js";
import { lockSession } from "../sessions/session-lock.js";
import { type StagedTranscript, staging } from "../sessions/staged.js";
import { findTranscript, itemsBackwards, readRecords, type TranscriptFile } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { BlobBatch, keepingBlobs } from "../storage/blobs.js";
import { FileView, viewing } from "../storage/file-view.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { Alignment } from "./alignment.js";
import { entries, type Reading } from "./entries.js";
import type { ForeignSource } from "./source.js";

const BATCH_BYTES = 8 * 1024 * 1024;

export const idOf = ({ importer, identity }: ForeignSource): string =>
  importedId(importer.source, identity.key ?? identity.sourceId);

interface Job {
  home: Home;
  settings: Settings;
  source: ForeignSource;
  view: FileView;
}

/** Appends what the source has after `cursor`, in batches that each end with a cursor of their own. */
async function pump(job: Job, target: Appender, alignment: Alignment, cursor?: Cursor): Promise<void> {
  const { home, settings, source, view } = job;
  const reading: Reading = {
    offset: cursor?.offset ?? 0,
    line: cursor?.line ?? 0,
    memory: { ...cursor?.memory },
  };
  const blobs = new BlobBatch(home);
  const offloader = { settings, store: blobs.add, toolOf: alignment.tools.of };
  let covered = { offset: reading.offset, prefix: cursor?.prefix ?? 0 };
  let time = target.fold.state.updatedAt ?? home.now().toISOString();
  let batch: Draft[] = [];

  const commit = async () => {
    const aliases = alignment.aliases.splice(0);
    if (batch.length === 0 && aliases.length === 0) return;
    covered = { offset: reading.offset, prefix: view.crc(covered.offset, reading.offset, covered.prefix) };
    const place = { ...reading, ...covered, aliases: aliases.length > 0 ? aliases : undefined };
    await blobs.commit();
    target.append([...batch, { type: "cursor", path: source.path, ...place }]);
    batch = [];
  };

  for (const { entry, hash, bytes } of entries(source, view, reading, home.warn)) {
    time = entry.draft.time ??= time;
    for (const draft of alignment.place(entry, hash, target.fold.state.revision + batch.length + 1)) {
      if (!settings.usage) draft.usage = undefined;
      batch.push(offload(draft, offloader, bytes >= LONG_STRING_CHARS));
    }
    if (reading.offset - covered.offset >= BATCH_BYTES) await commit();
  }
  batch.push(...alignment.finish(time));
  await commit();
  if (alignment.gaps === 0) return;
  const message = `${source.path}: ${plural(alignment.gaps, "line")} named a parent that is not in the file, and will follow the line before instead. Nothing was left out.`;
  home.warn({ code: "gap", message });
}

async function fill(job: Job, staged: StagedTranscript, overrides: Partial<Header>): Promise<void> {
  const { importer, identity } = job.source;
  const { sourceId, parentKey, forkKey, workdir, profile, agentTitle } = identity;
  staged.append([
    {
      type: "header",
      time: identity.createdAt ?? new Date(job.view.mtimeMs).toISOString(),
      format: FORMAT_VERSION,
      id: staged.id,
      source: importer.source,
      sourceId,
      parentId: parentKey && importedId(importer.source, parentKey),
      forkedFrom: forkKey ? { id: importedId(importer.source, forkKey) } : undefined,
      workdir,
      profile,
      agentTitle,
      ...overrides,
    },
  ]);
  await pump(job, staged, new Alignment(importer, [], false));
}

/** The last cursor, if the source still begins as it did then, and no half-written batch follows it. */
function usableCursor(file: TranscriptFile, source: FileView): Cursor | undefined {
  return viewing(file.path, (view) => {
    for (const item of itemsBackwards(view, file.format)) {
      if (item.kind === "torn") continue;
      if (item.kind !== "record" || item.record.src) return undefined;
      if (item.record.type !== "cursor") continue;
      const { offset, prefix } = item.record;
      return offset <= source.size && source.crc(0, offset) === prefix ? item.record : undefined;
    }
    return undefined;
  });
}

async function extend(job: Job, writer: TranscriptWriter): Promise<void> {
  const { home, source, view } = job;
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
  const cursor = writer.fold.damage.count === 0 ? usableCursor(writer.file, view) : undefined;
  if (cursor?.offset === view.size) return;
  const imported = readRecords({ ...home, warn() {} }, writer.file);
  await pump(job, writer, new Alignment(source.importer, imported, !cursor), cursor);
}

async function working<T>(
  home: Home,
  settings: Settings,
  source: ForeignSource,
  work: (job: Job) => Promise<T>,
) {
  const view = new FileView(source.path);
  try {
    return await work({ home, settings, source, view });
  } finally {
    view.close();
  }
}

/** Creates or extends the session that belongs to the source. Gives how many records that added. */
export function importForeign(home: Home, settings: Settings, source: ForeignSource): Promise<number> {
  const id = idOf(source);
  const update = async (job: Job) => {
    const file = findTranscript(home, id);
    if (!file) {
      return staging(home, id, settings.format, async (staged) => {
        await fill(job, staged, {});
        staged.publish();
        return staged.fold.state.revision;
      });
    }
    const writer = new TranscriptWriter(home, file, { release() {} });
    try {
      const before = writer.fold.state.revision;
      await extend(job, writer);
      return writer.fold.state.revision - before;
    } finally {
      writer.close();
    }
  };
  return holding(lockSession(home, id), () =>
    keepingBlobs(home, () => working(home, settings, source, update)),
  );
}

/** Fills `staged` with a copy of the source that later imports leave alone. Call it inside `keepingBlobs`. */
export function copyForeign(
  home: Home,
  settings: Settings,
  source: ForeignSource,
  staged: StagedTranscript,
  place: Pick<Header, "name" | "parentId">,
): Promise<void> {
  const overrides = { sourceId: undefined, copyOf: idOf(source), ...place };
  return working(home, settings, source, (job) => fill(job, staged, overrides));
}
