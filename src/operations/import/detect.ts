/** Detects a file's format, and the agent that wrote it, from the file's content. */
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

/** Unsupported encodings, by their first bytes, each with advice for the user. */
const UNSUPPORTED: [RegExp, string][] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: gzip's magic number starts with one
  [/^\x1f\x8b/, "is compressed with gzip. Unpack it, and import that"],
  [/^(?:\xff\xfe|\xfe\xff)/, "is UTF-16. Save it as UTF-8, and import that"],
];
const UNPACKED_TO_RECOGNIZE = 1024 * 1024;
/** A JSON document, unlike JSON lines, must be parsed whole in memory. */
const MAX_DOCUMENT_BYTES = 2 * MAX_RECORD_BYTES;

export type DetectedFile =
  | ForeignSource
  | { kind: "database"; path: string; source: string; sessions: ForeignSource[]; unknownTables: string[] }
  | { kind: "turnlog"; path: string; format: Format }
  /** `flaw` says what is wrong with a file that was probably meant to be a transcript. */
  | { kind: "unknown"; path: string; empty?: true; flaw?: string };

/** A file and the readers to try on it, in order of preference. */
type Candidate = Pick<ForeignSource, "path" | "file"> & { readers: Reader[] };

/** A file is rejected if no reader recognizes any of this many first lines. */
const LINES_TO_RECOGNIZE = 50;
/** How many lines are scored, starting at the first line that any reader recognizes. */
const LINES_TO_SCORE = 8;

/** Returns the top-scoring reader, the first on a tie. Agents share formats, so several lines are scored. */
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

/** Moves the reader of the agent whose folder contains the file to the front, so that it wins a tie. */
export function withLikelyReaderFirst(readers: Reader[], path: string, foundFor?: string): Reader[] {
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
  // These are getters because few readers need them, and each rereads the start of the file.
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
    // An agent that is built on another has the other's tables too, so the longest matching list wins.
    const matched = ({ database }: Reader) =>
      Math.max(
        ...[database?.tables, database?.newerTables].map((own) =>
          own?.every((name) => tables.includes(name)) ? own.length : 0,
        ),
      );
    const [reader] = candidate.readers
      .filter((each) => matched(each) > 0)
      .sort((a, b) => matched(b) - matched(a));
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

/** Replays a log of changes, and detects the session in the resulting document. */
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
      flaw: `has no conversation without line ${skipped[0]}, which is unfinished or damaged. Fix that line in a copy, and import that`,
    };
  const flaw = "is a log of changes whose start is lost. Export the session from its agent, and import that";
  return found ?? { kind: "unknown", path: candidate.path, flaw };
}

function inDocument(candidate: Candidate, document: Json, bytes: Buffer): DetectedFile | undefined {
  // JSON lines may also arrive as one array, as `jq -s` produces.
  const list = Array.isArray(document) ? document : [];
  const listed = bestReader(candidate.readers, list);
  const numbered = () => list.map((line, index): [number, Json] => [index + 1, line]);
  if (listed?.replay) return replayed(candidate, listed, numbered(), bytes);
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
    const snapshot = { version: digest(bytes), lines: () => lines, misencoded };
    return foreignSource(candidate, reader, () => lines, snapshot);
  }
  return undefined;
}

const TOO_LARGE = `is over the limit of ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB for one document. Split it`;

/** Decodes the whole file as one document, and detects the session in it. */
function asDocument(candidate: Candidate, view: FileView, decode: (bytes: Buffer) => Json): DetectedFile {
  const unknown = { kind: "unknown", path: candidate.path } as const;
  if (view.size > MAX_DOCUMENT_BYTES) return { ...unknown, flaw: TOO_LARGE };
  const bytes = view.bytes(0, view.size);
  let document: Json;
  try {
    document = decode(bytes);
  } catch (error) {
    if (error instanceof TurnlogError) return { ...unknown, flaw: error.message };
    const flaw = `is cut short or not well formed (${gist(messageOf(error), 120)}). Save it again from its agent`;
    return { ...unknown, flaw };
  }
  return inDocument(candidate, document, bytes) ?? unknown;
}

function* nonEmptyLines(view: FileView): Generator<Buffer | undefined> {
  for (const { bytes } of fileLines(view)) if (bytes?.length !== 0) yield bytes;
}

/** Yields each non-empty line as an object, or undefined unless it starts with `{` and is valid JSON. */
function* parsedLines(view: FileView): Generator<JsonObject | undefined> {
  for (const bytes of nonEmptyLines(view)) {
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

/** Recognizes turnlog's own format. It is loose, so that a newer version's file gets a clear error later. */
const TURNLOG_FORMAT = {
  recognizes: (line: JsonObject) =>
    typeof line.seq === "number" &&
    (line.type === "header" || (Boolean(line.type) && typeof line.time === "string")),
};

function asLines(candidate: Candidate, view: FileView): DetectedFile | undefined {
  const reader = bestReader([TURNLOG_FORMAT, ...candidate.readers], parsedLines(view));
  if (reader === TURNLOG_FORMAT) return { kind: "turnlog", path: candidate.path, format: "jsonl" };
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
  // A file of JSON lines never starts like this, so it is one document. Do not fall back to reading it by
  // lines, because that would import only a part of a damaged document.
  if (/^(?:\[\s*[{\]]|\{[ \t\r]*\n\s)/.test(head)) return whole();
  if (!head.startsWith("{")) return asLines(candidate, view) ?? unknown;

  const [first] = parsedLines(view);
  const [, second] = nonEmptyLines(view);
  if (first && second) return asLines(candidate, view) ?? unknown;
  const document = whole();
  return document.kind === "unknown" && !document.empty ? (asLines(candidate, view) ?? document) : document;
}

/** Detects what a file is. `foundFor` is the agent in whose folder a sync or a hook found the file. */
export async function recognize(
  home: Home,
  path: string,
  siblings: SiblingFiles,
  foundFor?: string,
): Promise<DetectedFile> {
  const readers = withLikelyReaderFirst(await loadReaders(), path, foundFor);
  return recognizeIn(home, { path, file: siblings.of(path), readers });
}

/** Like `recognize`, but loads and tries only the readers of `agents`. */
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
  const view = new FileView(path);
  const views = [view];
  try {
    if (isDatabase(view)) return inDatabase(candidate);
    if (isCompressed(view)) {
      const start = await decompress(home, view, UNPACKED_TO_RECOGNIZE);
      views.push(start);
      const source = asLines(candidate, start);
      if (source?.kind === "foreign" && !source.snapshot) return source;
      const flaw = "is compressed, and is not an agent's JSON lines. Unpack it, and import that";
      return { kind: "unknown", path, flaw };
    }
    const head = view.bytes(0, 64 * 1024);
    const flaw = UNSUPPORTED.find(([start]) => start.test(head.toString("latin1", 0, 4)))?.[1];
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
  const message = `${path} ${what}. It reads those of ${known}, saved as UTF-8.${bundle}`;
  return new TurnlogError("bad_input", message);
}
