/** Turns an agent's transcript lines into entries. A bad line is kept, and reading continues. */

import { crc32 } from "node:zlib";
import { digest, foreign, type SourceEntry } from "../../agents/reader.js";
import { TurnlogError } from "../../model/errors.js";
import { isObject, isTooDeepToParse, type Json, type JsonObject, withinDepth } from "../../model/json.js";
import type { Home } from "../../storage/home.js";
import { type ForeignSource, LINE_DEPTH } from "./source.js";

const WARNINGS_PER_FILE = 20;

/** A longer string is hashed as its length and CRC-32, which is much faster than copying it. */
const SHORT_CHARS = 256;

function canonical(value: Json | undefined): string {
  if (typeof value === "string")
    return value.length > SHORT_CHARS ? `#${value.length}:${crc32(value)};` : `"${value.length}:${value}`;
  if (typeof value !== "object" || value === null) return `${value ?? null};`;
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += canonical(item);
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort())
    if (value[key] !== undefined) text += `${key.length}:${key}${canonical(value[key])}`;
  return `{${text}}`;
}

/** Hashes an entry to detect whether it was already imported. Ignores key order and JSON formatting. */
export const entryHash = (value: Json): string => digest(canonical(value));

const hasSpeaker = (value: Json | undefined) => isObject(value) && "role" in value && "content" in value;

export interface HashedEntry {
  entry: SourceEntry;
  hash: string;
  /** Hashes the entry's exact JSON text. Sessions imported before readers had versions store this hash. */
  rawHash(): string;
  /** Set once the entry is added to a transcript: the `seq` of the conversation's last message by then. */
  tip?: number;
}

/** The entries read from one line, and the line's size. A cursor can point only between lines. */
export interface ParsedLine {
  entries: HashedEntry[];
  bytes: number;
}

export class LineReader {
  /** State saved with the cursor. Keys that start with `$` are the importer's, and the rest the reader's. */
  memory: JsonObject = {};
  readonly #home: Home;
  readonly #source: ForeignSource;
  #warnings = 0;

  constructor(home: Home, source: ForeignSource) {
    this.#home = home;
    this.#source = source;
  }

  /** Reads one line. `where` is its number or a description of its location, for warnings. */
  read(line: Json | undefined, where: number | string, raw: Buffer | string): ParsedLine {
    const readable = isObject(line) && withinDepth(line, LINE_DEPTH);
    const read = readable ? this.#entriesOf(line, where) : this.#unreadable(line, where, raw.toString());
    const hashed = (entry: SourceEntry): HashedEntry => ({
      entry,
      hash: entryHash(entry.dedupeKey ?? (readable ? line : raw.toString())),
      rawHash: () => digest(entry.dedupeKey ? JSON.stringify(entry.dedupeKey) : raw),
    });
    return { entries: Array.isArray(read) ? read.map(hashed) : [hashed(read)], bytes: raw.length };
  }

  warn(where: number | string, what: string): void {
    if (++this.#warnings > WARNINGS_PER_FILE) return;
    const more = this.#warnings === WARNINGS_PER_FILE ? " Any further bad lines are not listed." : "";
    const place = typeof where === "number" ? `line ${where}` : where;
    this.#home.warn({ code: "bad_line", message: `${this.#source.path}, ${place}: ${what}${more}` });
  }

  #unreadable(line: Json | undefined, where: number | string, text: string): SourceEntry {
    const isDeep = isObject(line) || isTooDeepToParse(text);
    const flaw = isDeep ? `it nests deeper than ${LINE_DEPTH} levels` : "it is not a JSON object";
    this.warn(where, `${flaw}. Its text was kept, but not as a message.`);
    return { draft: { type: "foreign", kind: "unreadable", native: text } };
  }

  #entriesOf(line: JsonObject, where: number | string): SourceEntry | SourceEntry[] {
    const { reader, identity, file } = this.#source;
    const version = reader.agentVersion?.(line);
    if (version) this.memory.$agentVersion = version.slice(0, 40);
    try {
      const read = reader.read(line, this.memory, identity, file);
      const draft = Array.isArray(read) ? undefined : read.draft;
      const isNew = draft?.type === "foreign" && !reader.passesOver.includes(draft.kind);
      // Agents change their formats, and silently missing their messages could go unnoticed for months.
      if (isNew && [line, line.message, line.payload].some(hasSpeaker))
        this.warn(
          where,
          "it looks like a message, of a kind that turnlog does not know. It was kept, but not as a message.",
        );
      return read;
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      this.warn(where, `${error.message} It was kept, but not as a message.`);
      return { draft: foreign(line, line.type ?? "unreadable") };
    }
  }
}
