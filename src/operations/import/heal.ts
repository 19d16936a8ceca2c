/**
 * Corrects sessions imported by an older version of a reader. The agent's file may be gone or truncated, so
 * its lines are rebuilt from the stored records and read again. Most sessions come out the same, and only get
 * the new reader version recorded.
 */

import { type Reader, type SourceEntry, type SourceFile, versionOf } from "../../agents/reader.js";
import { asObject, isObject, type Json, type JsonObject } from "../../model/json.js";
import type { Cursor } from "../../model/records.js";
import { type Fold, loadFold } from "../../sessions/fold.js";
import { storedSource } from "../../sessions/record-source.js";
import type { SessionState } from "../../sessions/state.js";
import { readRecords, type TranscriptFile } from "../../sessions/transcript.js";
import { TranscriptWriter } from "../../sessions/writer.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { EntryAlignment } from "./alignment.js";
import { loadUnpacker } from "./compressed.js";
import { type KeptSource, keptSource } from "./kept-lines.js";
import { LineReader, type ParsedLine } from "./line-reader.js";
import { ImportOutline } from "./outline.js";
import type { Entries, Importer } from "./read-entries.js";
import { reread } from "./reread.js";
import { Segments } from "./segments.js";
import { parseValues, SiblingFiles } from "./sibling-files.js";
import { type ForeignSource, type Snapshot, sourceLineage } from "./source.js";

/**
 * Whether the session was imported by an older version of `reader`, and is due to be corrected. A damaged
 * session is not yet, because a repair may still restore some of its records.
 */
export const isOutdated = ({ state, damage }: Fold, reader: Reader): boolean =>
  (state.reader ?? (reader.lineOf ? 0 : 1)) < versionOf(reader) && damage.count === 0;

interface KeptFeed extends Entries {
  readLines(): Iterable<ParsedLine & { seq: number }>;
}

/** Builds a source and a feed whose lines and sibling files are rebuilt from the stored records. */
function fromKept(home: Home, reader: Reader, state: SessionState, kept: KeptSource, segments?: Segments) {
  const path = kept.path ?? "";
  const { stem, folder } = new SiblingFiles().of(path);
  const beside = new Map<string, string>();
  const file: SourceFile = {
    stem,
    folder,
    path,
    text: (relative) => beside.get(relative),
    values: (relative) => parseValues(beside.get(relative)),
  };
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
    // Problems with a line were already reported when it was first imported.
    const lineReader = new LineReader(withoutWarnings(home), source);
    return {
      time: state.createdAt ?? home.now().toISOString(),
      // Offset 0 makes the next import compare the whole source with the stored records.
      cursor: (): Cursor => ({
        type: "cursor",
        path,
        offset: 0,
        line: 0,
        prefix: 0,
        memory: { $agentVersion: lineReader.memory.$agentVersion },
      }),
      *readLines() {
        // Where each line ended in the new reading, by its entries' keys, or else by its old `seq`.
        const ends = new Map<string | number, { tip?: number; memory?: JsonObject }>();
        for (const each of lines()) {
          const { seq = 0 } = each;
          if ("line" in each) {
            const parsed = lineReader.read(each.line, seq, textOfLine(each.line));
            yield { ...parsed, seq };
            const tip = parsed.entries.at(-1)?.tip;
            for (const { entry } of parsed.entries) {
              if (entry.key === undefined) ends.set(seq, { tip, memory: { ...lineReader.memory } });
              else if (!ends.has(entry.key)) ends.set(entry.key, { tip });
            }
          } else {
            const end = ends.get(each.cutAfter ?? each.cutTo);
            // Without keys, a line is understood only through the line before it, which the cut changes.
            if (end?.memory) lineReader.memory = { ...end.memory };
            yield { ...cut(end?.tip), seq };
          }
          beside.clear();
        }
      },
    };
  };
  return { source, feed };
}

const textOfLine = (line: Json) => (typeof line === "string" ? line : JSON.stringify(line));

function cut(to = 1): ParsedLine {
  const entry: SourceEntry = { draft: { type: "rewind", to } };
  return { entries: [{ entry, hash: "cut", rawHash: () => "cut" }], bytes: 0 };
}

/** Reads the rebuilt lines with the current reader. Returns their outline and each entry's hash. */
function readAgain(reader: Reader, feed: KeptFeed, kept: KeptSource, withUsage: boolean) {
  const alignment = new EntryAlignment(reader, []);
  const outline = new ImportOutline(reader);
  const hashes: Cursor["hashes"] = [];
  let seq = 1;
  for (const parsed of feed.readLines()) {
    for (const hashed of parsed.entries) {
      hashes.push([hashed.hash, kept.seqs.get(hashed.entry.key ?? "") ?? parsed.seq]);
      for (const draft of alignment.place(hashed, seq + 1))
        outline.add(withUsage ? draft : { ...draft, usage: undefined }, ++seq);
    }
  }
  return { outline, hashes };
}

/** Replaces each rebuilt line with the same line of the agent's document. Withdrawn lines stay as rebuilt. */
function withOriginals(kept: KeptSource, { lineId }: Reader, snapshot: Snapshot | undefined): KeptSource {
  if (!lineId || !snapshot) return kept;
  const originals = new Map(snapshot.lines().map((line) => [lineId(asObject(line)), line]));
  originals.delete(undefined);
  return {
    ...kept,
    *lines(session) {
      for (const each of kept.lines(session))
        yield "line" in each
          ? { ...each, line: originals.get(lineId(asObject(each.line))) ?? each.line }
          : each;
    },
  };
}

/**
 * Corrects a session, and returns whether it had been misread. `snapshot` is the agent's document, if that is
 * at hand. Needs the session lock and `keepingBlobs`.
 */
export async function heal(
  importer: Importer,
  reader: Reader,
  file: TranscriptFile,
  snapshot?: Snapshot,
): Promise<boolean> {
  const { home } = importer;
  if (!reader.lineOf) return false;
  const kept = withOriginals(
    keptSource(home, reader, file, storedSource(home, file.id).blobs),
    reader,
    snapshot,
  );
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
  const wasMisread = kept.isWhole && !outline.equals(stored);
  if (importer.dryRun) return wasMisread;
  if (wasMisread) {
    await reread({ ...importer, source, feed: feed() }, file);
    return true;
  }
  const writer = new TranscriptWriter(home, file);
  try {
    const cursor = { ...trial.cursor(), hashes: state.reader === undefined ? hashes : undefined };
    // The version is written last, so that after a crash between the two records the correction runs again.
    writer.append([cursor, { type: "update", ...sourceLineage(source), reader: versionOf(reader) }]);
    return writer.fold.state.parentId !== state.parentId;
  } finally {
    writer.close();
  }
}
