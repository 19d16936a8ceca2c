/** A source's lines as entries, from a cursor on. */

import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { basename } from "node:path";
import type { SegmentHeader } from "../../agents/reader.js";
import { asObject, tryParse, withinDepth } from "../../model/json.js";
import { MAX_RECORD_BYTES } from "../../model/limits.js";
import type { Cursor } from "../../model/records.js";
import { FileView } from "../../storage/file-view.js";
import { type Home, UNFINISHED } from "../../storage/home.js";
import { fileLines } from "../../storage/lines.js";
import { decompress, isCompressed, loadUnpacker } from "./compressed.js";
import { type ByteRange, LineReader } from "./line-reader.js";
import { type Around, type SegmentLine, Segments } from "./segments.js";
import { companionsVersion } from "./sibling-files.js";
import type { ForeignSource } from "./source.js";

const NOT_UTF8 =
  "it is not UTF-8, and U+FFFD stands for the bytes that could not be read. Save the file as UTF-8, and import it again.";

const NO_START =
  "it goes on from a file that is not beside it and was never imported, so its history is not whole. Bring that file back, and sync or import this one again.";

/** Its text is not kept, since such a log also has what was typed and never sent. */
const NOT_APPLIED = "it is unfinished, or is no change that can be applied, and was left out.";

const END_BYTES = 64 * 1024;

/** The CRC-32 of the first and the last bytes before `offset`. */
const endsOf = (view: FileView, offset: number) =>
  view.crc(Math.max(0, offset - END_BYTES), offset, view.crc(0, Math.min(offset, END_BYTES)));

/** A file that is one segment of its session, and the way to the others. */
interface Segmented {
  header: SegmentHeader;
  segments: Segments;
}

async function segmented(home: Home, source: ForeignSource, view: FileView): Promise<Segmented | undefined> {
  const { reader, file, identity } = source;
  const [first] = reader.segments ? fileLines(view) : [];
  const header = reader.segments?.headerOf(tryParse(first?.bytes?.toString() ?? ""));
  if (!reader.segments || header?.sourceId !== identity.sourceId) return undefined;
  // Most sessions have one file, and must not pay for a look through the agent's folders.
  const isFirst = header.ordinal === 0 && file.stem.endsWith(identity.sourceId);
  const unpacker = isFirst ? undefined : await loadUnpacker(home);
  return { header, segments: new Segments(home, reader, reader.segments, file, unpacker) };
}

/**
 * A cursor in a file of lines is an offset, with a checksum of all before it. A snapshot has no
 * places within it: its offset stays 0, and `memory.$version` is set once all of it has been read.
 * A segment is read from its start with the session's other segments around it.
 */
export class Feed {
  readonly #source: ForeignSource;
  readonly #view: FileView | undefined;
  readonly #segmented: Segmented | undefined;
  #offset = 0;
  #line = 0;
  readonly #lines: LineReader;
  #checked = { offset: 0, prefix: 0 };
  #misencoded = false;

  private constructor(home: Home, source: ForeignSource, view?: FileView, segment?: Segmented) {
    this.#segmented = segment;
    this.#lines = new LineReader(home, source);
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
    let segment: Segmented | undefined;
    try {
      // Offsets count unpacked bytes, so a cursor outlives the compressing of its file.
      if (file && isCompressed(file)) view = await decompress(home, file);
      segment = view && (await segmented(home, source, view));
      return await work(new Feed(home, source, view, segment));
    } finally {
      segment?.segments.close();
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
    if (memory.$lacking && !hurried && this.#around()?.isWhole) return false;
    const isSame = (view: FileView) =>
      hurried && ends !== undefined ? endsOf(view, offset) === ends : view.crc(0, offset) === prefix;
    const fits = this.#view
      ? offset > 0 && offset <= this.#view.size && isSame(this.#view)
      : memory.$version === this.#source.snapshot?.version;
    if (fits) {
      this.#offset = offset;
      this.#line = line;
      this.#lines.memory = { ...memory };
      this.#checked = { offset, prefix };
    }
    return fits;
  }

  /** Whether the file, as it is now, was read along with the segment that `cursor` stands in. */
  isCoveredBy(cursor: Cursor | undefined): boolean {
    const size = asObject(cursor?.memory.$covers)[basename(this.#source.path)];
    return size !== undefined && size === this.#view?.size;
  }

  /** Whether a part of the session's history was not found. */
  get isLacking(): boolean {
    return this.#lines.memory.$lacking !== undefined;
  }

  get exhausted(): boolean {
    const read = this.#view ? this.#offset === this.#view.size : this.#lines.memory.$version !== undefined;
    return read && this.#lines.memory.$companions === companionsVersion(this.#source);
  }

  /** Stands after the last range that was taken. */
  cursor(): Cursor {
    const prefix = this.#view?.crc(this.#checked.offset, this.#offset, this.#checked.prefix) ?? 0;
    this.#checked = { offset: this.#offset, prefix };
    return {
      type: "cursor",
      path: this.#source.path,
      line: this.#line,
      ...this.#checked,
      ends: this.#view && endsOf(this.#view, this.#offset),
      memory: { ...this.#lines.memory },
    };
  }

  *portions(): Generator<ByteRange> {
    const { snapshot, reader, file } = this.#source;
    const around = this.#offset === 0 && this.#around();
    if (this.#view && around) yield* this.#allSegments(this.#view, around);
    else if (this.#view) yield* this.#fileLines(this.#view);
    else if (snapshot && this.#lines.memory.$version === undefined) {
      if (snapshot.misencoded) this.#lines.complain("some text", NOT_UTF8);
      for (const number of snapshot.skipped ?? []) this.#lines.complain(number, NOT_APPLIED);
      const lines = snapshot.lines();
      for (const line of lines) {
        if (++this.#line === lines.length) this.#lines.memory.$version = snapshot.version;
        yield this.#lines.read(line, `entry ${this.#line}`, JSON.stringify(line));
      }
    }
    const version = companionsVersion(this.#source);
    if (version === this.#lines.memory.$companions) return;
    for (const line of reader.companions?.(file) ?? []) {
      const text = typeof line === "string" || !withinDepth(line) ? String(line) : JSON.stringify(line);
      const range = this.#lines.read(line, "a file beside it", text);
      for (const { entry, spellingHash } of range.entries) entry.key ??= spellingHash();
      yield range;
    }
    this.#lines.memory.$companions = version;
  }

  #around(): Around | undefined {
    return this.#view && this.#segmented?.segments.around(this.#segmented.header, this.#view);
  }

  *#allSegments(view: FileView, { before, after, covers, isWhole }: Around): Generator<ByteRange> {
    if (!isWhole) {
      this.#lines.memory.$lacking = true;
      this.#lines.complain(1, NO_START);
    }
    yield* this.#otherLines(before);
    const [first] = fileLines(view);
    this.#offset = first?.end ?? 0;
    this.#line = first?.terminated ? 1 : 0;
    yield* this.#fileLines(view);
    yield* this.#otherLines(after);
    if (Object.keys(covers).length > 0) this.#lines.memory.$covers = covers;
  }

  *#otherLines(lines: Iterable<SegmentLine>): Generator<ByteRange> {
    for (const { line, hash } of lines) {
      const text = typeof line === "string" || !withinDepth(line) ? String(line) : JSON.stringify(line);
      const range = this.#lines.read(line, "another of its session's files", text);
      // A line from the store is the entry that it was, even if a secret has been taken out of it since.
      if (hash) for (const entry of range.entries) entry.spellingHash = () => hash;
      yield range;
    }
  }

  *#fileLines(view: FileView): Generator<ByteRange> {
    for (const { bytes, end, terminated } of fileLines(view, this.#offset)) {
      const number = this.#line + 1;
      const text = bytes?.toString() ?? "";
      if (bytes && !this.#misencoded && !isUtf8(bytes) && (terminated || tryParse(text))) {
        this.#misencoded = true;
        this.#lines.complain(number, NOT_UTF8);
      }
      const line = text === "" ? undefined : tryParse(text);
      if (text !== "" && line === undefined && !terminated) {
        this.#lines.complain(number, UNFINISHED);
        return;
      }
      this.#offset = end;
      // A last line's newline may come later, and is counted then.
      if (terminated) this.#line = number;
      if (!bytes)
        this.#lines.complain(
          number,
          `it is over the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB, and was left out.`,
        );
      else if (text !== "") yield this.#lines.read(line, number, bytes);
    }
  }
}
