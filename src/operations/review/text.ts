/**
 * Compares versions of a file to find the lines that survive. Blame compares hundreds of versions that differ
 * in a few places, so long equal ranges are compared as bytes, without splitting them into lines.
 */
import { hasWords } from "../../files/line-diff.js";
import { align, UNALIGNED, uniqueLines } from "../../files/undo/align.js";

/** After an edit, texts are back in step once IN_STEP lines match, within LOOK_AHEAD lines. */
const IN_STEP = 8;
const LOOK_AHEAD = 64;

const LF = 10;
const CR = 13;

/** Normalizes line endings and strips a BOM, so that converting a file changes no line. */
function normalized(raw: Buffer): Buffer {
  const bare = raw.subarray(raw.subarray(0, 3).toString() === "\ufeff" ? 3 : 0);
  const bytes = bare.includes(CR)
    ? Buffer.from(bare.toString("latin1").replaceAll("\r\n", "\n"), "latin1")
    : bare;
  return bytes.length === 0 || bytes.at(-1) === LF ? bytes : Buffer.concat([bytes, Buffer.of(LF)]);
}

export class Text {
  readonly #bytes: Buffer;
  /** The byte offset of each line found so far, followed by the end of the last such line. */
  readonly #starts = [0];

  constructor(bytes: Buffer) {
    this.#bytes = normalized(bytes);
  }

  get length(): number {
    this.#startOf(Number.POSITIVE_INFINITY);
    return this.#starts.length - 1;
  }

  has(line: number): boolean {
    return this.#startOf(line) < this.#bytes.length;
  }

  /** Returns lines without their endings. In Latin-1, lines are equal only if their bytes are. */
  lines(from = 0, to = this.length, encoding: "latin1" | "utf8" = "latin1"): string[] {
    return this.#bytes.toString(encoding, this.#startOf(from), this.#startOf(to)).split("\n").slice(0, -1);
  }

  /**
   * Whether the `count` lines from line `to` of this text equal those from line `from` of `old`. If either
   * text has fewer lines left, the remainders of both must be equal.
   */
  agrees(to: number, old: Text, from: number, count: number): boolean {
    const start = old.#startOf(from);
    const end = old.#startOf(from + count);
    return this.#bytes.compare(old.#bytes, start, end, this.#startOf(to), this.#startOf(to + count)) === 0;
  }

  /** Counts the equal lines from `to` here and `from` in `old`, and reuses `old`'s line offsets. */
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
    let at = starts[starts.length - 1] ?? 0;
    while (starts.length <= line && at < this.#bytes.length) {
      at = this.#bytes.indexOf(LF, at) + 1;
      starts.push(at);
    }
    return starts[line] ?? this.#bytes.length;
  }
}

function copyShifted(source: number[], first: number, last: number, shift: number, target: number[]): void {
  for (let at = first; at <= last; at++) target.push((source[at] ?? 0) + shift);
}

/** Returns the nearest line indexes at which the two texts match again, or else their ends. */
function nextInStep(old: Text, from: number, changed: Text, to: number): [number, number] {
  for (let distance = 1; distance <= LOOK_AHEAD; distance++) {
    for (let a = from, b = to + distance; b >= to && old.has(a); a++, b--)
      if (changed.agrees(b, old, a, IN_STEP)) return [a, b];
  }
  return [old.length, changed.length];
}

export interface TextComparison {
  /** Runs of `count` unchanged lines, at index `from` in the old text and `to` in the new. */
  kept: { from: number; to: number; count: number }[];
  /** Indexes of new lines that may or may not be old ones. Any other line outside `kept` is new. */
  doubtful: number[];
}

/** Lines by their index. */
type Lines = Map<number, string>;

function sharesLine(some: Iterable<string>, others: string[]): boolean {
  const lines = new Set(some);
  return others.some((line) => lines.has(line));
}

/** Detects moved blocks: pairs a unique removed line with its added copy, then their equal neighbours. */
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
  for (let from = 0, to = 0; old.has(from) || changed.has(to); ) {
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
  // A line that was removed once and added several times, or the reverse, may also have moved.
  const gone = new Set(removed.values());
  const doubtful = [...added].flatMap(([at, line]) =>
    unaligned.has(at) || (gone.has(line) && hasWords(line)) ? [at] : [],
  );
  return { kept, doubtful };
}
