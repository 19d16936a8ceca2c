/**
 * Correcting what an older version of a reader imported. The source may be gone, or may have lost its start, so
 * the lines are rebuilt from what was kept, and read again. Most sessions come out the same, and are only stamped.
 */

import { type Reader, type SourceEntry, versionOf } from "../../agents/reader.js";
import { storedSource } from "../../context/record-source.js";
import { isObject, type Json, type JsonObject } from "../../model/json.js";
import type { Cursor } from "../../model/records.js";
import { type Fold, loadFold } from "../../sessions/fold.js";
import type { SessionState } from "../../sessions/state.js";
import { readRecords, type TranscriptFile } from "../../sessions/transcript.js";
import { TranscriptWriter } from "../../sessions/writer.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { EntryAlignment } from "./alignment.js";
import { loadUnpacker } from "./compressed.js";
import { type KeptSource, keptSource } from "./kept-lines.js";
import { type ByteRange, LineReader } from "./line-reader.js";
import { ImportOutline } from "./outline.js";
import type { Entries, Importer } from "./read-entries.js";
import { reread } from "./reread.js";
import { Segments } from "./segments.js";
import { SiblingFiles } from "./sibling-files.js";
import { type ForeignSource, sourceLineage } from "./source.js";

/** A damaged transcript waits for its repair, which may bring records back. */
export const isOutdated = ({ state, damage }: Fold, reader: Reader): boolean =>
  reader.lineOf !== undefined && (state.reader ?? 0) < versionOf(reader) && damage.count === 0;

interface KeptFeed extends Entries {
  portions(): Iterable<ByteRange & { seq: number }>;
}

/** A source whose lines and sibling files are those that were kept. */
function fromKept(home: Home, reader: Reader, state: SessionState, kept: KeptSource, segments?: Segments) {
  const path = kept.path ?? "";
  const { stem, folder } = new SiblingFiles().of(path);
  const beside = new Map<string, string>();
  const file = { stem, folder, path, text: (relative: string) => beside.get(relative), values: () => [] };
  const asKept = () =>
    kept.lines({
      stem,
      isChild: state.parentId !== undefined,
      putBeside: (relative, text) => beside.set(relative, text),
    });
  const sourceId = state.sourceId ?? "";
  const lines = segments?.arranged(sourceId, kept) ?? asKept;
  function* objects(): Generator<JsonObject> {
    for (const each of lines()) if ("line" in each && isObject(each.line)) yield each.line;
  }
  const identity = {
    ...reader.identify({ [Symbol.iterator]: objects }, file, { damaged: false, fingerprint: sourceId }),
    sourceId,
  };
  const source: ForeignSource = { kind: "foreign", path, file, reader, identity };

  const feed = (): KeptFeed => {
    // Whatever is wrong with a line was reported when it was imported.
    const lineReader = new LineReader(withoutWarnings(home), source);
    return {
      time: state.createdAt ?? home.now().toISOString(),
      // It stands before the source's start, so the next import compares all of that with what is here.
      cursor: (): Cursor => ({
        type: "cursor",
        path,
        offset: 0,
        line: 0,
        prefix: 0,
        memory: { $agentVersion: lineReader.memory.$agentVersion },
      }),
      *portions() {
        for (const each of lines()) {
          const { seq = 0 } = each;
          if ("line" in each) yield { ...lineReader.read(each.line, seq, textOfLine(each.line)), seq };
          else yield { ...cut(each.cutAfter), seq };
          beside.clear();
        }
      },
    };
  };
  return { source, feed };
}

const textOfLine = (line: Json) => (typeof line === "string" ? line : JSON.stringify(line));

function cut(after: string | undefined): ByteRange {
  const entry: SourceEntry = { draft: { type: "rewind", to: 1 }, after };
  return { entries: [{ entry, hash: "cut", spellingHash: () => "cut" }], bytes: 0 };
}

/** What the kept lines add up to when they are read now, and the canonical hash of each entry. */
function readAgain(reader: Reader, feed: KeptFeed, kept: KeptSource, withUsage: boolean) {
  const alignment = new EntryAlignment(reader, []);
  const outline = new ImportOutline(reader);
  const hashes: Cursor["hashes"] = [];
  let seq = 1;
  for (const range of feed.portions()) {
    for (const hashed of range.entries) {
      hashes.push([hashed.hash, kept.seqs.get(hashed.entry.key ?? "") ?? range.seq]);
      for (const draft of alignment.place(hashed, seq + 1))
        outline.add(withUsage ? draft : { ...draft, usage: undefined }, ++seq);
    }
  }
  return { outline, hashes };
}

/** Gives whether the session had been misread. The caller holds its lock, and is keeping blobs. */
export async function heal(importer: Importer, reader: Reader, file: TranscriptFile): Promise<boolean> {
  const { home } = importer;
  const kept = keptSource(home, reader, file, storedSource(home, file.id).blobs);
  const near = new SiblingFiles().of(kept.path ?? file.path);
  const segments =
    reader.segments && new Segments(home, reader, reader.segments, near, await loadUnpacker(home));
  try {
    return await healFrom(importer, reader, file, kept, segments);
  } finally {
    segments?.close();
  }
}

async function healFrom(
  importer: Importer,
  reader: Reader,
  file: TranscriptFile,
  kept: KeptSource,
  segments?: Segments,
): Promise<boolean> {
  const { home, settings } = importer;
  const { state } = loadFold(home, file);
  const { source, feed } = fromKept(home, reader, state, kept, segments);

  const stored = new ImportOutline(reader);
  for (const record of readRecords(home, file, state.rereadAt))
    if (record.src || (record.type === "rewind" && !record.cause)) stored.add(record, record.seq);
  const trial = feed();
  const { outline, hashes } = readAgain(reader, trial, kept, settings.usage);
  if (importer.dryRun) return !outline.equals(stored);
  if (!outline.equals(stored)) {
    await reread({ ...importer, source, feed: feed() }, file);
    return true;
  }
  const writer = new TranscriptWriter(home, file);
  try {
    const cursor = { ...trial.cursor(), hashes: state.reader === undefined ? hashes : undefined };
    // The version comes last, so that a crash between the two leaves the work to be done again.
    writer.append([cursor, { type: "update", ...sourceLineage(source), reader: versionOf(reader) }]);
    return writer.fold.state.parentId !== state.parentId;
  } finally {
    writer.close();
  }
}
