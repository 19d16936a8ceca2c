/** Telling what a file is, by what is in it. */
import { isUtf8 } from "node:buffer";
import { digest, type Reader } from "../../agents/reader.js";
import { AGENTS, loadReaders } from "../../agents/registry.js";
import { messageOf, TurnlogError } from "../../model/errors.js";
import {
  isObject,
  isTooDeepToParse,
  type Json,
  type JsonObject,
  tryParse,
  withinDepth,
} from "../../model/json.js";
import { MAX_RECORD_BYTES } from "../../model/limits.js";
import type { Format } from "../../model/records.js";
import { gist } from "../../model/text.js";
import { FileView } from "../../storage/file-view.js";
import { MARKER } from "../../storage/framed.js";
import type { Home } from "../../storage/home.js";
import { fileLines } from "../../storage/lines.js";
import { decompress, isCompressed } from "./compressed.js";
import { isDatabase, readingDatabase } from "./database.js";
import type { SiblingFiles } from "./sibling-files.js";
import { type ForeignSource, LINE_DEPTH, type Snapshot } from "./source.js";

/** Forms that people keep transcripts in, by their first bytes, and the way out of each. */
const UNREAD: [RegExp, string][] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: gzip's magic number starts with one
  [/^\x1f\x8b/, "is compressed with gzip. Unpack it, and import that"],
  [/^(?:\xff\xfe|\xfe\xff)/, "is UTF-16. Save it as UTF-8, and import that"],
];
const UNPACKED_TO_RECOGNIZE = 1024 * 1024;
/** A document has to be parsed whole. */
const MAX_DOCUMENT_BYTES = 2 * MAX_RECORD_BYTES;

export type DetectedFile =
  | ForeignSource
  | { kind: "database"; path: string; source: string; sessions: ForeignSource[]; unknownTables: string[] }
  | { kind: "turnlog"; path: string; format: Format }
  /** With `flaw`, it may well have been meant as a transcript. */
  | { kind: "unknown"; path: string; empty?: true; flaw?: string };

/** A file, and the readers that may know it. The one whose folder it lies in, if any, comes first. */
type Candidate = Pick<ForeignSource, "path" | "file"> & { readers: Reader[] };

// Choosing among readers. Agents borrow one another's formats, so no one line decides, and a folder settles a draw.

/** A file whose first lines tell nothing is refused without reading the rest. */
const LINES_TO_RECOGNIZE = 50;
/** How many lines are scored, from the first that any reader knows. */
const LINES_TO_SCORE = 8;

/** The reader with the highest sum. Of equals, the first. */
export function bestReader<R extends Pick<Reader, "recognizes">>(
  readers: R[],
  lines: Iterable<Json | undefined>,
): R | undefined {
  let scores = readers.map(() => 0);
  let left = LINES_TO_RECOGNIZE;
  for (const line of lines) {
    const before = Math.max(...scores);
    if (isObject(line))
      scores = readers.map((reader, index) => (scores[index] ?? 0) + Number(reader.recognizes?.(line) ?? 0));
    if (before === 0 && Math.max(...scores) > 0) left = LINES_TO_SCORE;
    if (--left === 0) break;
  }
  const best = Math.max(...scores);
  return best > 0 ? readers[scores.indexOf(best)] : undefined;
}

/** The readers, led by that of the agent in whose folder the file lies. */
export function inOrderFor(readers: Reader[], path: string, foundFor?: string): Reader[] {
  const slashed = path.replaceAll("\\", "/");
  const hinted = foundFor ?? AGENTS.find(({ history }) => history?.usualFolder?.test(slashed))?.id;
  return readers.toSorted((a, b) => Number(b.source === hinted) - Number(a.source === hinted));
}

function foreignSource(
  candidate: Candidate,
  reader: Reader,
  values: () => Iterable<Json | undefined>,
  snapshot?: Snapshot,
): ForeignSource {
  function* lines(): Generator<JsonObject> {
    for (const value of values()) if (isObject(value) && withinDepth(value, LINE_DEPTH)) yield value;
  }
  // Few files need either, and each costs another look at the file's start.
  const opening = {
    get damaged() {
      const [first] = values();
      return !isObject(first);
    },
    get fingerprint() {
      const [first = {}] = lines();
      return digest(JSON.stringify(first));
    },
  };
  const identity = reader.identify({ [Symbol.iterator]: lines }, candidate.file, opening);
  return { kind: "foreign", path: candidate.path, file: candidate.file, reader, identity, snapshot };
}

function inDatabase(candidate: Candidate): DetectedFile {
  const { path } = candidate;
  return readingDatabase(path, (query): DetectedFile => {
    const tables = query("SELECT name FROM main.sqlite_schema WHERE type = 'table' AND rootpage > 0").map(
      ({ name }) => String(name),
    );
    const reader = candidate.readers.find(({ database }) =>
      [database?.tables, database?.newerTables].some((own) => own?.every((name) => tables.includes(name))),
    );
    const database = reader?.database;
    if (!database) return { kind: "unknown", path };
    const sessions = database.sessions(query).map(({ first, version }) => {
      const lines = () => readingDatabase(path, (later) => database.lines(later, source.identity.sourceId));
      const source: ForeignSource = foreignSource(candidate, reader, () => [first], {
        version,
        lines,
        inDatabase: true,
      });
      return source;
    });
    const known = [...database.tables, ...(database.newerTables ?? []), ...(database.otherTables ?? tables)];
    const hasRows = (name: string) =>
      query(`SELECT 1 FROM main."${name.replaceAll('"', '""')}" LIMIT 1`).length > 0;
    const unknownTables = tables.filter(
      (name) => !known.includes(name) && !name.startsWith("sqlite_") && hasRows(name),
    );
    return { kind: "database", path, source: reader.source, sessions, unknownTables };
  });
}

/** The document that a log of changes ends in. */
function replayed(
  candidate: Candidate,
  reader: Reader,
  lines: Iterable<[number, Json | undefined]>,
  bytes: Buffer,
): DetectedFile {
  const skipped: number[] = [];
  const document = reader.replay?.(lines, (number) => skipped.push(number)) ?? null;
  const found = inDocument({ ...candidate, readers: [reader] }, document, bytes);
  if (found?.kind === "foreign" && found.snapshot) found.snapshot.skipped = skipped;
  if (found?.kind === "unknown" && skipped.length > 0)
    return {
      kind: "unknown",
      path: candidate.path,
      flaw: `has no conversation without line ${skipped[0]}, which is unfinished or damaged. Mend that line in a copy, and import that`,
    };
  const flaw = "is a log of changes whose start is lost. Export the session from its agent, and import that";
  return found ?? { kind: "unknown", path: candidate.path, flaw };
}

function inDocument(candidate: Candidate, document: Json, bytes: Buffer): DetectedFile | undefined {
  // A format's lines may also come as one list, which is what `jq -s` makes of them.
  const list = Array.isArray(document) ? document : [];
  const listed = bestReader(candidate.readers, list);
  if (listed?.replay)
    return replayed(
      candidate,
      listed,
      list.map((line, index) => [index + 1, line]),
      bytes,
    );
  for (const reader of candidate.readers) {
    const lines = reader.unfold?.(document, candidate.file) ?? (reader === listed ? list : undefined);
    if (!lines) continue;
    if (lines.length === 0) return { kind: "unknown", path: candidate.path, empty: true };
    if (!withinDepth(lines, LINE_DEPTH)) {
      throw new TurnlogError(
        "too_large",
        `${candidate.path} nests deeper than ${LINE_DEPTH} levels. Take the deep part out of a copy, and import that.`,
      );
    }
    const misencoded = !reader.binary?.recognizes(bytes) && !isUtf8(bytes);
    return foreignSource(candidate, reader, () => lines, {
      version: digest(bytes),
      lines: () => lines,
      misencoded,
    });
  }
  return undefined;
}

const TOO_LARGE = `is over the limit of ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB for one document. Split it`;

/** Parses the whole file, with `decode`. */
function asDocument(candidate: Candidate, view: FileView, decode: (bytes: Buffer) => Json): DetectedFile {
  const unknown = { kind: "unknown", path: candidate.path } as const;
  if (view.size > MAX_DOCUMENT_BYTES) return { ...unknown, flaw: TOO_LARGE };
  const bytes = view.bytes(0, view.size);
  let document: Json;
  try {
    document = decode(bytes);
  } catch (error) {
    if (error instanceof TurnlogError) return { ...unknown, flaw: error.message };
    return {
      ...unknown,
      flaw: `is cut short or not well formed (${gist(messageOf(error), 120)}). Save it again from its agent`,
    };
  }
  return inDocument(candidate, document, bytes) ?? unknown;
}

function* filledLines(view: FileView): Generator<Buffer | undefined> {
  for (const { bytes } of fileLines(view)) if (bytes?.length !== 0) yield bytes;
}

/** Each line that is not blank, as an object or, if it is none, as nothing. */
function* parsedLines(view: FileView): Generator<JsonObject | undefined> {
  for (const bytes of filledLines(view)) {
    const value = bytes?.[0] === 0x7b ? tryParse(bytes.toString()) : undefined;
    yield isObject(value) ? value : undefined;
  }
}

function* numberedLines(view: FileView): Generator<[number, Json | undefined]> {
  let number = 0;
  for (const { bytes } of fileLines(view)) {
    number++;
    if (bytes?.length !== 0) yield [number, tryParse(bytes?.toString() ?? "")];
  }
}

/** A newer version's header need not look like today's, and is refused by name once it is read. */
const OWN = {
  recognizes: (line: JsonObject) =>
    typeof line.seq === "number" &&
    (line.type === "header" || (Boolean(line.type) && typeof line.time === "string")),
};

function asLines(candidate: Candidate, view: FileView): DetectedFile | undefined {
  const reader = bestReader([OWN, ...candidate.readers], parsedLines(view));
  if (reader === OWN) return { kind: "turnlog", path: candidate.path, format: "jsonl" };
  if (!reader || !("source" in reader)) return undefined;
  if (!reader.replay) return foreignSource(candidate, reader, () => parsedLines(view));
  if (view.size > MAX_DOCUMENT_BYTES) return { kind: "unknown", path: candidate.path, flaw: TOO_LARGE };
  return replayed(candidate, reader, numberedLines(view), view.bytes(0, view.size));
}

function parseDocument(bytes: Buffer): Json {
  const text = new TextDecoder().decode(bytes);
  if (!isTooDeepToParse(text)) return JSON.parse(text);
  throw new TurnlogError(
    "too_large",
    `nests deeper than ${LINE_DEPTH} levels. Take the deep part out of a copy, and import that`,
  );
}

function asText(candidate: Candidate, view: FileView): DetectedFile {
  const unknown = { kind: "unknown", path: candidate.path } as const;
  const head = new TextDecoder().decode(view.bytes(0, 4096)).trimStart();
  if (head === "" && view.size <= 4096) return { ...unknown, empty: true };
  const whole = () => asDocument(candidate, view, parseDocument);
  // No file of lines begins so. Were it taken for one, a damaged document would be imported in part.
  if (/^(?:\[\s*[{\]]|\{[ \t\r]*\n\s)/.test(head)) return whole();
  if (!head.startsWith("{")) return asLines(candidate, view) ?? unknown;

  const [first] = parsedLines(view);
  const [, second] = filledLines(view);
  if (first && second) return asLines(candidate, view) ?? unknown;
  const document = whole();
  return document.kind === "unknown" && !document.empty ? (asLines(candidate, view) ?? document) : document;
}

/** `foundFor` is the agent in whose folder a sync or a hook found the file. */
export async function recognize(
  home: Home,
  path: string,
  siblings: SiblingFiles,
  foundFor?: string,
): Promise<DetectedFile> {
  return recognizeIn(home, {
    path,
    file: siblings.of(path),
    readers: inOrderFor(await loadReaders(), path, foundFor),
  });
}

/** Loads and asks only the readers of these agents. */
export async function recognizeAs(
  home: Home,
  path: string,
  siblings: SiblingFiles,
  agents: readonly string[],
): Promise<DetectedFile> {
  return recognizeIn(home, { path, file: siblings.of(path), readers: await loadReaders(agents) });
}

async function recognizeIn(home: Home, candidate: Candidate): Promise<DetectedFile> {
  const { path } = candidate;
  const views = [new FileView(path)];
  try {
    const [view] = views as [FileView];
    if (isDatabase(view)) return inDatabase(candidate);
    if (isCompressed(view)) {
      const start = await decompress(home, view, UNPACKED_TO_RECOGNIZE);
      views.push(start);
      const source = asLines(candidate, start);
      return source?.kind === "foreign" && !source.snapshot
        ? source
        : {
            kind: "unknown",
            path,
            flaw: "is compressed, and is not an agent's JSON lines. Unpack it, and import that",
          };
    }
    const head = view.bytes(0, 64 * 1024);
    const flaw = UNREAD.find(([start]) => start.test(head.toString("latin1", 0, 4)))?.[1];
    if (flaw) return { kind: "unknown", path, flaw };
    if (head.includes(MARKER)) return { kind: "turnlog", path, format: "msgpack" };
    const binary = candidate.readers.find((each) => each.binary?.recognizes(head));
    return binary?.binary
      ? asDocument({ ...candidate, readers: [binary] }, view, binary.binary.decode)
      : asText(candidate, view);
  } finally {
    for (const view of views) view.close();
  }
}

export function notATranscript({ path, empty, flaw }: DetectedFile & { kind: "unknown" }): TurnlogError {
  if (flaw) return new TurnlogError("bad_input", `${path} ${flaw}.`);
  const what = empty ? "is empty" : "is not a transcript that turnlog knows";
  const known = ["turnlog", ...AGENTS.map(({ id }) => id)].join(", ");
  const bundle = /\.(bundle|meta)\.json$|\.usage\.jsonl$/.test(path)
    ? " Name the transcript beside it, or their folder."
    : "";
  return new TurnlogError(
    "bad_input",
    `${path} ${what}. It reads those of ${known}, saved as UTF-8.${bundle}`,
  );
}
