/**
 * Orders the segments of a session that an agent spreads over several files, one segment to a file (see
 * `SegmentContract` in `agents/reader.ts`). Each segment is read from the agent's files or from the store,
 * whichever has more of it, so an imported segment survives the deletion of its file.
 */
import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Reader, SegmentContract, SegmentHeader, SourceFile } from "../../agents/reader.js";
import { importedId } from "../../model/ids.js";
import { type Json, tryParse } from "../../model/json.js";
import { storedSource } from "../../sessions/record-source.js";
import { findTranscript } from "../../sessions/transcript.js";
import { FileView } from "../../storage/file-view.js";
import { ifPresent } from "../../storage/files.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { fileLines } from "../../storage/lines.js";
import { isCompressed, type Unpacker } from "./compressed.js";
import { type KeptSource, keptSource } from "./kept-lines.js";

export interface SegmentLine {
  line: Json;
  /** For a line rebuilt from the store: its record's `seq`. */
  seq?: number;
  hash?: string;
}

/** Lines that can be read any number of times, so that none need be held in memory. */
type Lines = () => Iterable<SegmentLine>;

/** One source of a session's lines: an agent's file, or the lines rebuilt from the store. */
interface Copy {
  names: string[];
  size?: number;
  lines: Lines;
}

interface LineRange {
  lines: Lines;
  /** The highest line number (ordinal) in the range. */
  last: number;
}

interface Segment extends LineRange {
  header: SegmentHeader;
}

interface Thread {
  /** The session's segments, oldest first. Each begins with its header line. */
  segments: Segment[];
  /** For a fork: the lines inherited from the session that it was forked from. */
  inherited?: LineRange;
  /** The ids of all files that the segments were ever read from. */
  files: Set<string>;
}

/** The lines of other segments to read in place of a file's header, and after its last line. */
export interface OtherSegments {
  before: Iterable<SegmentLine>;
  after: Iterable<SegmentLine>;
  /** The sizes of the session's other files, by their names. */
  covers: Record<string, number>;
  /** False if part of the history is in neither the agent's files nor the store. */
  isWhole: boolean;
}

const nameOf = (header?: SegmentHeader) => (header ? `${header.time} ${header.ordinal}` : "inherited");

function* linesIn(view: FileView): Generator<SegmentLine> {
  for (const { bytes, terminated } of fileLines(view)) {
    const text = bytes?.toString();
    const line = text ? (tryParse(text) ?? (terminated ? text : undefined)) : undefined;
    if (line !== undefined) yield { line };
  }
}

function* filesIn(folder: string, depth: number): Generator<string> {
  for (const entry of ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
    if (entry.isFile()) yield join(folder, entry.name);
    else if (entry.isDirectory() && depth > 0) yield* filesIn(join(folder, entry.name), depth - 1);
  }
}

/** Finds the segments related to one file. Keeps the other files open until `close` is called. */
export class Segments {
  readonly #home: Home;
  readonly #reader: Reader;
  readonly #rules: SegmentContract;
  readonly #file: SourceFile;
  readonly #unpack: Unpacker | undefined;
  readonly #views: FileView[] = [];
  #nearby: string[] | undefined;

  /** Without `unpack`, only the store is searched, not the agent's folders. */
  constructor(home: Home, reader: Reader, rules: SegmentContract, file: SourceFile, unpack?: Unpacker) {
    // Transcript damage is reported when that session itself is opened, not here.
    this.#home = withoutWarnings(home);
    this.#reader = reader;
    this.#rules = rules;
    this.#file = file;
    this.#unpack = unpack;
  }

  close(): void {
    for (const view of this.#views.splice(0)) view.close();
  }

  around(header: SegmentHeader, view: FileView): OtherSegments {
    const { sourceId, time } = header;
    const copies = this.#copies(sourceId);
    const others = this.#thread(sourceId, copies);
    const earlier = others.segments.filter((each) => each.header.time < time);
    const later = others.segments.filter((each) => each.header.time > time);
    // A file that turnlog restored for a resume contains several segments.
    const whole = { names: [], lines: () => linesIn(view) };
    const held = later.length > 0 && this.#thread(sourceId, [whole]).segments.at(-1);
    const after = later.filter((each) => !held || each.header.time > held.header.time);

    const opening = [
      ...earlier,
      { header, last: Number.POSITIVE_INFINITY, lines: () => [{ line: header.line }] },
    ];
    others.files.add(this.#rules.fileId(basename(this.#file.path), sourceId) ?? sourceId);
    const thread = this.#withOrigin({ ...others, segments: [...opening, ...after] });
    return {
      before: inOrder(opening, thread.inherited),
      after: inOrder(after),
      covers: Object.fromEntries(copies.flatMap(({ names: [name], size }) => (size ? [[name, size]] : []))),
      isWhole: thread.segments.every((each) => isJoined(thread, each.header)),
    };
  }

  /** Returns a session's stored lines in segment order, or undefined if it is one self-contained segment. */
  arranged(sourceId: string, kept: KeptSource): Lines | undefined {
    const thread = this.#ofSeveral(sourceId, kept);
    return thread && (() => inOrder(thread.segments, thread.inherited));
  }

  /** Like `arranged`, but as one standalone file, without the lines that a later segment replaced. */
  flattened(sourceId: string, kept: KeptSource): Iterable<Json> | undefined {
    const thread = this.#ofSeveral(sourceId, kept);
    return thread && this.#standalone(thread);
  }

  *#standalone(thread: Thread): Generator<Json> {
    const lowest = Math.min(...thread.segments.map(({ header }) => header.ordinal));
    const first = thread.segments.findLast(({ header }) => header.ordinal === lowest);
    if (first && lowest > 0) yield this.#rules.standalone(first.header);
    for (const { line } of this.#history(thread)) {
      const header = this.#rules.headerOf(line);
      if (header?.ordinal) yield this.#rules.inner(header);
      else if (lowest === 0 || this.#rules.ordinalOf(line)) yield line;
    }
  }

  #ofSeveral(sourceId: string, kept: KeptSource): Thread | undefined {
    const thread = this.#thread(sourceId, [inStore(kept)]);
    const [first, second] = thread.segments;
    return second || first?.header.ordinal ? this.#withOrigin(thread) : undefined;
  }

  /** Yields the lines before ordinal `end` that no later segment has replaced. */
  *#history({ segments, inherited }: Thread, end = Number.POSITIVE_INFINITY): Generator<SegmentLine> {
    for (const [index, run] of [inherited, ...segments].entries()) {
      const limit = Math.min(end, ...segments.slice(index).map(({ header }) => header.ordinal));
      for (const each of run?.lines() ?? []) {
        const ordinal = this.#rules.ordinalOf(each.line);
        if (ordinal === undefined) continue;
        if (ordinal >= limit) break;
        yield { line: each.line };
      }
    }
  }

  /** Adds the history that a fork inherits from its origin, if all of it is found. `seen` stops cycles. */
  #withOrigin(thread: Thread, seen = new Set<string>()): Thread {
    const header = thread.segments[0]?.header;
    // Only the fork's first file records when the fork was made.
    if (!header?.origin || isJoined(thread, header) || !thread.files.has(header.sourceId)) return thread;
    seen.add(header.sourceId);
    // Walk up the chain of origins, because the file that the fork continues may belong to an ancestor.
    for (let id: string | undefined = header.origin.sourceId; id !== undefined && !seen.has(id); ) {
      seen.add(id);
      const found = this.#thread(id, this.#copies(id));
      id = found.segments[0]?.header.origin?.sourceId;
      if (!found.files.has(header.base ?? "")) continue;
      const segments = found.segments.filter((each) => each.header.time <= header.time);
      const origin = this.#withOrigin({ ...found, segments }, seen);
      if (!isJoined(origin, { ...header, origin: undefined })) break;
      const end = header.origin.lines;
      return { ...thread, inherited: { last: end - 1, lines: () => this.#history(origin, end) } };
    }
    return thread;
  }

  #thread(sourceId: string, copies: Copy[]): Thread {
    const best = new Map<string, LineRange & { header?: SegmentHeader }>();
    for (const { lines: copy } of copies) {
      const runs = new Map<string, { header?: SegmentHeader; last: number; count: number }>();
      for (const { header, ordinal = -1 } of this.#withHeaders(sourceId, copy)) {
        const { last = -1, count = 0 } = runs.get(nameOf(header)) ?? {};
        runs.set(nameOf(header), { header, last: Math.max(last, ordinal), count: count + 1 });
      }
      for (const [name, { header, last, count }] of runs) {
        if (last > (best.get(name)?.last ?? -1))
          best.set(name, { header, last, lines: () => this.#linesOf(sourceId, copy, name, count) });
      }
    }
    const segments = [...best.values()].flatMap(({ header, ...run }) => (header ? { header, ...run } : []));
    return {
      segments: segments.sort((a, b) => (a.header.time < b.header.time ? -1 : 1)),
      inherited: best.get(nameOf()),
      files: new Set(
        copies.flatMap(({ names }) => names.map((name) => this.#rules.fileId(name, sourceId) ?? sourceId)),
      ),
    };
  }

  /** Yields a segment's lines. Stops at `count`, since a transcript may grow or be corrected meanwhile. */
  *#linesOf(sourceId: string, copy: Lines, name: string, count: number): Generator<SegmentLine> {
    let left = count;
    for (const { each, header } of this.#withHeaders(sourceId, copy)) {
      if (nameOf(header) !== name) continue;
      yield each;
      if (--left === 0) return;
    }
  }

  /** Yields each line with its segment's header, or with no header if the line is inherited. */
  *#withHeaders(sourceId: string, copy: Lines) {
    const begun: { header: SegmentHeader; last: number }[] = [];
    let current: (typeof begun)[0] | undefined;
    let lastInherited = -1;
    for (const each of copy()) {
      const header = this.#rules.headerOf(each.line);
      const ordinal = this.#rules.ordinalOf(each.line);
      if (header?.sourceId === sourceId) {
        current = { header, last: header.ordinal };
        begun.push(current);
        begun.sort((a, b) => (a.header.time < b.header.time ? -1 : 1));
      } else if (ordinal !== undefined && begun.length > 1) {
        // Older turnlog versions imported each file separately, so stored segments may be interleaved.
        const time = this.#rules.timeOf(each.line) ?? "";
        const open = begun.findLast(({ header }) => header.time <= time);
        if (open && open.last < ordinal) current = open;
      }
      if (current && (ordinal === undefined || ordinal >= current.header.ordinal)) {
        current.last = ordinal ?? current.last;
        yield { each, ordinal, header: current.header };
      } else if (ordinal !== undefined && ordinal > lastInherited) {
        lastInherited = ordinal;
        yield { each, ordinal, header: undefined };
      }
    }
  }

  #filesOf(sourceId: string): string[] {
    if (!this.#unpack) return [];
    const { path } = this.#file;
    this.#nearby ??= this.#rules
      .folders(this.#file)
      .flatMap(({ folder, depth }) => [...filesIn(join(dirname(path), folder), depth)]);
    return this.#nearby.filter((each) => each !== path && this.#rules.fileId(basename(each), sourceId));
  }

  /** Returns every copy of the session. Files come first, so they win over an equally long stored copy. */
  #copies(sourceId: string): Copy[] {
    const home = this.#home;
    const files = this.#filesOf(sourceId).flatMap((path) => ifPresent(() => this.#open(path)) ?? []);
    const stored = findTranscript(home, importedId(this.#reader.source, sourceId));
    if (!stored) return files;
    return [...files, inStore(keptSource(home, this.#reader, stored, storedSource(home, stored.id).blobs))];
  }

  #open(path: string): Copy {
    const file = new FileView(path);
    this.#views.push(file);
    const view = this.#unpack && isCompressed(file) ? this.#unpack(file) : file;
    if (view !== file) this.#views.push(view);
    return { names: [basename(path)], size: view.size, lines: () => linesIn(view) };
  }
}

function* linesKept(kept: KeptSource): Generator<SegmentLine> {
  for (const each of kept.lines({ stem: "", isChild: false, putBeside() {} })) if ("line" in each) yield each;
}

const inStore = (kept: KeptSource): Copy => ({ names: [...kept.names], lines: () => linesKept(kept) });

/**
 * Whether all lines before the segment are available. Two segments may use the same line numbers, so this
 * also checks for `base`, the file that the segment continues.
 */
function isJoined(thread: Thread, { ordinal, time, base = "", origin }: SegmentHeader): boolean {
  if (ordinal <= (origin?.lines ?? 0)) return (thread.inherited?.last ?? -1) + 1 >= ordinal;
  const before = thread.segments.findLast(({ header }) => header.time <= time && header.ordinal < ordinal);
  if (!before || before.last + 1 < ordinal) return false;
  // In a file that turnlog restored, a segment ends exactly where the next begins, and has no base file.
  return (thread.files.has(base) || before.last + 1 === ordinal) && isJoined(thread, before.header);
}

/** Yields the segments' lines, with the inherited lines right after the first header. */
function* inOrder(segments: Segment[], inherited?: LineRange): Generator<SegmentLine> {
  let waiting = inherited;
  for (const segment of segments) {
    for (const each of segment.lines()) {
      yield each;
      yield* waiting?.lines() ?? [];
      waiting = undefined;
    }
  }
}
