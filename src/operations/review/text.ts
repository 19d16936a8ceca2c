/**
 * One version of a file, and which of its lines the next version keeps. Blame compares hundreds of versions
 * that differ in a few places, so a text is not cut into lines: long equal stretches are compared whole.
 */
import { align, UNALIGNED, uniqueLines } from "../../files/undo/align.js";

/** After an edit, two texts are back in step where so many lines agree. It is looked for only so far ahead. */
const IN_STEP = 8;
const LOOK_AHEAD = 64;

const LF = 10;
const CR = 13;

/** Line ends and a BOM are evened out, so that converting a file changes no line. */
function evenedOut(raw: Buffer): Buffer {
  const bare = raw.subarray(raw.subarray(0, 3).toString() === "\ufeff" ? 3 : 0);
  const bytes = bare.includes(CR)
    ? Buffer.from(bare.toString("latin1").replaceAll("\r\n", "\n"), "latin1")
    : bare;
  return bytes.length === 0 || bytes.at(-1) === LF ? bytes : Buffer.concat([bytes, Buffer.of(LF)]);
}

export class Text {
  readonly #bytes: Buffer;
  /** Where each line starts, as far as that has been needed, and where the last of those ends. */
  readonly #starts = [0];

  constructor(bytes: Buffer) {
    this.#bytes = evenedOut(bytes);
  }

  get length(): number {
    this.#startOf(Number.POSITIVE_INFINITY);
    return this.#starts.length - 1;
  }

  has(line: number): boolean {
    return this.#startOf(line) < this.#bytes.length;
  }

  /** Without their ends. In Latin-1, lines are equal only if their bytes are. */
  lines(from = 0, to = this.length, encoding: "latin1" | "utf8" = "latin1"): string[] {
    return this.#bytes.toString(encoding, this.#startOf(from), this.#startOf(to)).split("\n").slice(0, -1);
  }

  /** Whether `count` lines of `old` from `from` are this text's from `to`. Fewer will do if both end there. */
  agrees(to: number, old: Text, from: number, count: number): boolean {
    const start = old.#startOf(from);
    const end = old.#startOf(from + count);
    return this.#bytes.compare(old.#bytes, start, end, this.#startOf(to), this.#startOf(to + count)) === 0;
  }

  /** How many lines agree from there on. Where they start is copied from `old`, and need not be searched for. */
  follow(to: number, old: Text, from: number): number {
    const shift = this.#startOf(to) - old.#startOf(from);
    let count = 0;
    let most = old.length - from;
    while (count < most) {
      const half = Math.ceil((most - count) / 2);
      const start = old.#startOf(from + count);
      const end = old.#startOf(from + count + half);
      const fits = end + shift <= this.#bytes.length;
      if (fits && this.#bytes.compare(old.#bytes, start, end, start + shift, end + shift) === 0)
        count += half;
      else most = count + half - 1;
    }
    copyShifted(old.#starts, from + this.#starts.length - to, from + count, shift, this.#starts);
    return count;
  }

  #startOf(line: number): number {
    const starts = this.#starts;
    for (
      let at = starts[starts.length - 1] ?? 0;
      starts.length <= line && at < this.#bytes.length;
      starts.push(at)
    )
      at = this.#bytes.indexOf(LF, at) + 1;
    return starts[line] ?? this.#bytes.length;
  }
}

function copyShifted(source: number[], first: number, last: number, shift: number, target: number[]): void {
  for (let at = first; at <= last; at++) target.push((source[at] ?? 0) + shift);
}

/** The nearest place where the two are back in step or, failing that, their ends. */
function nextInStep(old: Text, from: number, changed: Text, to: number): [number, number] {
  for (let distance = 1; distance <= LOOK_AHEAD; distance++) {
    for (let [a, b] = [from, to + distance]; b >= to && old.has(a); a++, b--)
      if (changed.agrees(b, old, a, IN_STEP)) return [a, b];
  }
  return [old.length, changed.length];
}

export interface TextComparison {
  /** `count` lines that were at `from` are at `to`. */
  kept: { from: number; to: number; count: number }[];
  /** The new text's lines that may or may not be old ones. Any other that is not kept is new. */
  doubtful: number[];
}

/** Lines by their index. */
type Lines = Map<number, string>;

export const hasWords = (line: string): boolean => /[\w\x80-\xff]/.test(line);

function sharesLine(some: Iterable<string>, others: string[]): boolean {
  const lines = new Set(some);
  return others.some((line) => lines.has(line));
}

/** Pairs a line that left one place and came to another, and then the lines that moved with it. */
function pairMoves(removed: Lines, added: Lines, keep: (from: number, to: number) => void): void {
  const gone = uniqueLines(removed);
  for (const [line, to] of uniqueLines(added)) {
    const from = gone.get(line) ?? -1;
    if (from < 0 || to < 0 || !hasWords(line)) continue;
    for (const step of [1, -1]) {
      let [a, b] = step > 0 ? [from, to] : [from - 1, to - 1];
      for (; removed.has(a) && removed.get(a) === added.get(b); a += step, b += step) keep(a, b);
    }
  }
}

export function compareTexts(old: Text, changed: Text): TextComparison {
  const kept: TextComparison["kept"] = [];
  if (!old.has(0)) return { kept, doubtful: [] };
  const removed: Lines = new Map();
  const added: Lines = new Map();
  const unaligned = new Set<number>();
  const keep = (from: number, to: number) => {
    kept.push({ from, to, count: 1 });
    removed.delete(from);
    added.delete(to);
  };
  for (let [from, to] = [0, 0]; old.has(from) || changed.has(to); ) {
    const count = changed.follow(to, old, from);
    kept.push({ from, to, count });
    from = from + count;
    to = to + count;
    const [oldEnd, end] = nextInStep(old, from, changed, to);
    const before = old.lines(from, oldEnd);
    const after = changed.lines(to, end);
    for (let at = 0; at < before.length; at++) removed.set(from + at, before[at] ?? "");
    for (let at = 0; at < after.length; at++) added.set(to + at, after[at] ?? "");
    const sources = sharesLine(before, after) ? align(before, after) : [];
    for (let at = 0; at < sources.length; at++) {
      const source = sources[at] ?? UNALIGNED;
      if (source >= 0) keep(from + source, to + at);
      else if (source === UNALIGNED) unaligned.add(to + at);
    }
    from = oldEnd;
    to = end;
  }
  if (!sharesLine(removed.values(), [...added.values()])) return { kept, doubtful: [] };
  pairMoves(removed, added, keep);
  // Words that left one place and came to several, or the reverse, may have moved too.
  const gone = new Set(removed.values());
  const doubtful = [...added].flatMap(([at, line]) =>
    unaligned.has(at) || (gone.has(line) && hasWords(line)) ? [at] : [],
  );
  return { kept, doubtful };
}
