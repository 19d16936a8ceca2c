/**
 * Corrects sessions imported by an older version of a reader. The agent's file may be gone or truncated, so
 * its lines are rebuilt from the stored records and read again. Most sessions come out the same, and only get
 * the new reader version recorded.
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
import { LineReader, type ParsedLine } from "./line-reader.js";
import { ImportOutline } from "./outline.js";
import type { Entries, Importer } from "./read-entries.js";
import { reread } from "./reread.js";
import { Segments } from "./segments.js";
import { SiblingFiles } from "./sibling-files.js";
import { type ForeignSource, sourceLineage } from "./source.js";

/**
 * Whether the session was imported by an older version of `reader`, and can be corrected. A damaged session
 * cannot be yet, because a repair may still restore some of its records.
 */
export const isOutdated = ({ state, damage }: Fold, reader: Reader): boolean =>
  reader.lineOf !== undefined && (state.reader ?? 0) < versionOf(reader) && damage.count === 0;

interface KeptFeed extends Entries {
  readLines(): Iterable<ParsedLine & { seq: number }>;
}

/** Builds a source and a feed whose lines and sibling files are rebuilt from the stored records. */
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

function cut(after: string | undefined): ParsedLine {
  const entry: SourceEntry = { draft: { type: "rewind", to: 1 }, after };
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

/** Corrects a session, and returns whether it had been misread. Needs the session lock and `keepingBlobs`. */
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
    // The version is written last, so that after a crash between the two records the correction runs again.
    writer.append([cursor, { type: "update", ...sourceLineage(source), reader: versionOf(reader) }]);
    return writer.fold.state.parentId !== state.parentId;
  } finally {
    writer.close();
  }
}
