/** Turning a source's lines into entries. A bad line costs only itself, and its text is kept. */

import { crc32 } from "node:zlib";
import { digest, foreign, type SourceEntry } from "../../agents/reader.js";
import { TurnlogError } from "../../model/errors.js";
import { isObject, isTooDeepToParse, type Json, type JsonObject, withinDepth } from "../../model/json.js";
import type { Home } from "../../storage/home.js";
import { type ForeignSource, LINE_DEPTH } from "./source.js";

const WARNINGS_PER_FILE = 20;

/** A longer string is stood for by its length and its CRC-32, which is much quicker than copying it. */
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

/** The hash that tells whether an entry has been imported. Key order and the spelling of JSON make no difference to it. */
export const entryHash = (value: Json): string => digest(canonical(value));

const hasSpeaker = (value: Json | undefined) => isObject(value) && "role" in value && "content" in value;

export interface HashedEntry {
  entry: SourceEntry;
  hash: string;
  /** The hash of its spelling, which is what sessions from before readers had versions hold. */
  spellingHash(): string;
}

/** What one line gives. A cursor can stand only between lines. */
export interface ByteRange {
  entries: HashedEntry[];
  bytes: number;
}

export class LineReader {
  /** The reader's own, and under names that begin with `$`, the importer's. */
  memory: JsonObject = {};
  readonly #home: Home;
  readonly #source: ForeignSource;
  #warnings = 0;

  constructor(home: Home, source: ForeignSource) {
    this.#home = home;
    this.#source = source;
  }

  /** `where` is a line's number, or words for its place. */
  read(line: Json | undefined, where: number | string, raw: Buffer | string): ByteRange {
    const readable = isObject(line) && withinDepth(line, LINE_DEPTH);
    const read = readable ? this.#entriesOf(line, where) : this.#unreadable(line, where, raw.toString());
    const hashed = (entry: SourceEntry): HashedEntry => ({
      entry,
      hash: entryHash(entry.dedupeKey ?? (readable ? line : raw.toString())),
      spellingHash: () => digest(entry.dedupeKey ? JSON.stringify(entry.dedupeKey) : raw),
    });
    return { entries: Array.isArray(read) ? read.map(hashed) : [hashed(read)], bytes: raw.length };
  }

  complain(where: number | string, what: string): void {
    if (++this.#warnings > WARNINGS_PER_FILE) return;
    const more = this.#warnings === WARNINGS_PER_FILE ? " Any further bad lines are not listed." : "";
    const place = typeof where === "number" ? `line ${where}` : where;
    this.#home.warn({ code: "bad_line", message: `${this.#source.path}, ${place}: ${what}${more}` });
  }

  #unreadable(line: Json | undefined, where: number | string, text: string): SourceEntry {
    const isDeep = isObject(line) || isTooDeepToParse(text);
    const flaw = isDeep ? `it nests deeper than ${LINE_DEPTH} levels` : "it is not a JSON object";
    this.complain(where, `${flaw}. Its text was kept, but not as a message.`);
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
      // Agents change their formats, and a message that is quietly not one could go unnoticed for months.
      if (isNew && [line, line.message, line.payload].some(hasSpeaker))
        this.complain(
          where,
          "it looks like a message, of a kind that turnlog does not know. It was kept, but not as a message.",
        );
      return read;
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      this.complain(where, `${error.message} It was kept, but not as a message.`);
      return { draft: foreign(line, line.type ?? "unreadable") };
    }
  }
}
