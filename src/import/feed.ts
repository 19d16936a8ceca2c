/** A source's lines as entries, from a cursor on. A bad line costs only itself, and its text is kept. */

import { statSync } from "node:fs";
import { digest, foreign, type SourceEntry } from "../agents/reader.js";
import { TurnlogError } from "../model/errors.js";
import {
  isObject,
  isTooDeepToParse,
  type Json,
  type JsonObject,
  tryParse,
  withinDepth,
} from "../model/json.js";
import { MAX_RECORD_BYTES } from "../model/limits.js";
import type { Cursor } from "../model/records.js";
import { FileView } from "../storage/file-view.js";
import type { Home } from "../storage/home.js";
import { fileLines } from "../storage/lines.js";
import { isCompressed, unpack } from "./compressed.js";
import { type ForeignSource, LINE_DEPTH } from "./detect.js";
import { UNFINISHED } from "./warn-once.js";

const WARNINGS_PER_FILE = 20;

const END_BYTES = 64 * 1024;

/** The CRC-32 of the first and the last bytes before `offset`. */
const endsOf = (view: FileView, offset: number) =>
  view.crc(Math.max(0, offset - END_BYTES), offset, view.crc(0, Math.min(offset, END_BYTES)));

const hasSpeaker = (value: Json | undefined) => isObject(value) && "role" in value && "content" in value;

/** What one line gives. A cursor can stand only between lines. */
export interface Portion {
  entries: { entry: SourceEntry; hash: string }[];
  bytes: number;
}

export function companionsVersion({
  reader,
  file,
}: Pick<ForeignSource, "reader" | "file">): string | undefined {
  const lines = reader.companions?.(file).filter((line) => withinDepth(line)) ?? [];
  return lines.length > 0 ? digest(JSON.stringify(lines)) : undefined;
}

/**
 * A cursor in a file of lines is an offset, with a checksum of all before it. A snapshot has no
 * places within it: its offset stays 0, and `memory.$version` is set once all of it has been read.
 */
export class Feed {
  readonly #home: Home;
  readonly #source: ForeignSource;
  readonly #view: FileView | undefined;
  #offset = 0;
  #line = 0;
  #memory: JsonObject = {};
  #checked = { offset: 0, prefix: 0 };
  #warnings = 0;

  private constructor(home: Home, source: ForeignSource, view?: FileView) {
    this.#home = home;
    this.#source = source;
    this.#view = view;
  }

  static async reading<T>(
    home: Home,
    source: ForeignSource,
    work: (feed: Feed) => T | Promise<T>,
  ): Promise<T> {
    const file = source.snapshot ? undefined : new FileView(source.path);
    let view = file;
    try {
      // Offsets count unpacked bytes, so a cursor outlives the compressing of its file.
      if (file && isCompressed(file)) view = await unpack(home, file);
      return await work(new Feed(home, source, view));
    } finally {
      for (const each of new Set([file, view])) each?.close();
    }
  }

  /** When the source was last written. */
  get time(): string {
    return statSync(this.#source.path).mtime.toISOString();
  }

  /**
   * Goes on from `cursor`, if the source still begins as it did then. When `hurried`, only the two ends of
   * that part are compared. The cursor's checksum still covers all of it, so the next sync finds a change between.
   */
  resume(cursor: Cursor | undefined, hurried = false): boolean {
    if (!cursor) return false;
    const { offset, line, prefix, ends, memory } = cursor;
    const isSame = (view: FileView) =>
      hurried && ends !== undefined ? endsOf(view, offset) === ends : view.crc(0, offset) === prefix;
    const fits = this.#view
      ? offset > 0 && offset <= this.#view.size && isSame(this.#view)
      : memory.$version === this.#source.snapshot?.version;
    if (fits)
      [this.#offset, this.#line, this.#memory, this.#checked] = [
        offset,
        line,
        { ...memory },
        { offset, prefix },
      ];
    return fits;
  }

  get exhausted(): boolean {
    const read = this.#view ? this.#offset === this.#view.size : this.#memory.$version !== undefined;
    return read && this.#memory.$companions === companionsVersion(this.#source);
  }

  /** Stands after the last portion that was taken. */
  cursor(): Cursor {
    const prefix = this.#view?.crc(this.#checked.offset, this.#offset, this.#checked.prefix) ?? 0;
    this.#checked = { offset: this.#offset, prefix };
    return {
      type: "cursor",
      path: this.#source.path,
      line: this.#line,
      ...this.#checked,
      ends: this.#view && endsOf(this.#view, this.#offset),
      memory: { ...this.#memory },
    };
  }

  *portions(): Generator<Portion> {
    const { snapshot, reader, file } = this.#source;
    if (this.#view) yield* this.#fileLines(this.#view);
    else if (snapshot && this.#memory.$version === undefined) {
      const lines = snapshot.lines();
      for (const line of lines) {
        if (++this.#line === lines.length) this.#memory.$version = snapshot.version;
        yield this.#read(line, `entry ${this.#line}`, JSON.stringify(line));
      }
    }
    const version = companionsVersion(this.#source);
    if (version === this.#memory.$companions) return;
    for (const line of reader.companions?.(file) ?? []) {
      const text = typeof line === "string" || !withinDepth(line) ? String(line) : JSON.stringify(line);
      const portion = this.#read(line, "a file beside it", text);
      for (const { entry, hash } of portion.entries) entry.key ??= hash;
      yield portion;
    }
    this.#memory.$companions = version;
  }

  *#fileLines(view: FileView): Generator<Portion> {
    for (const { bytes, end, terminated } of fileLines(view, this.#offset)) {
      const number = this.#line + 1;
      const text = bytes?.toString() ?? "";
      const line = text === "" ? undefined : tryParse(text);
      if (text !== "" && line === undefined && !terminated) {
        this.#complain(number, UNFINISHED);
        return;
      }
      this.#offset = end;
      // A last line's newline may come later, and is counted then.
      if (terminated) this.#line = number;
      if (!bytes)
        this.#complain(
          number,
          `it is over the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB, and was left out.`,
        );
      else if (text !== "") yield this.#read(line, number, bytes);
    }
  }

  #read(line: Json | undefined, where: number | string, raw: Buffer | string): Portion {
    const entries = this.#entriesOf(line, where, raw);
    const hashed = (entry: SourceEntry) => ({
      entry,
      hash: digest(entry.dedupeKey ? JSON.stringify(entry.dedupeKey) : raw),
    });
    return { entries: Array.isArray(entries) ? entries.map(hashed) : [hashed(entries)], bytes: raw.length };
  }

  #entriesOf(
    line: Json | undefined,
    where: number | string,
    raw: Buffer | string,
  ): SourceEntry | SourceEntry[] {
    const { reader, identity, file } = this.#source;
    if (!isObject(line) || !withinDepth(line, LINE_DEPTH)) {
      const flaw =
        isObject(line) || isTooDeepToParse(raw.toString())
          ? `it nests deeper than ${LINE_DEPTH} levels`
          : "it is not a JSON object";
      this.#complain(where, `${flaw}. Its text was kept, but not as a message.`);
      return { draft: { type: "foreign", kind: "unreadable", native: raw.toString() } };
    }
    try {
      const read = reader.read(line, this.#memory, identity, file);
      // Agents change their formats, and a message that is quietly not one could go unnoticed for months.
      if (
        !Array.isArray(read) &&
        read.draft.type === "foreign" &&
        [line, line.message, line.payload].some(hasSpeaker)
      )
        this.#complain(
          where,
          "it looks like a message, of a kind that turnlog does not know. It was kept, but not as a message.",
        );
      return read;
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      this.#complain(where, `${error.message} It was kept, but not as a message.`);
      return { draft: foreign(line, line.type) };
    }
  }

  #complain(where: number | string, what: string): void {
    if (++this.#warnings > WARNINGS_PER_FILE) return;
    const more = this.#warnings === WARNINGS_PER_FILE ? " Any further bad lines are not listed." : "";
    const place = typeof where === "number" ? `line ${where}` : where;
    this.#home.warn({ code: "bad_line", message: `${this.#source.path}, ${place}: ${what}${more}` });
  }
}
