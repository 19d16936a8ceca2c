/**
 * Recognises the lines of one file from version to version. Each line gets an id when it is first seen, and
 * keeps the id wherever it turns up again. To identify the lines of a new version:
 *
 * 1. Diff it against a known version, ignoring spacing. Unchanged lines keep their ids.
 * 2. Drop the matches that may be chance, such as a lone brace.
 * 3. Look each remaining line up among all earlier versions. It must have the same text and the same setting,
 *    which is the lines around it.
 * 4. Grow every match outwards, over braces, blank lines and lines that a formatter has split or joined.
 * 5. Give the rest new ids.
 */
import { hasWords } from "../../files/line-diff.js";
import { compareTexts, Text, type TextComparison } from "./text.js";

/** The id of a line that has not been identified yet. */
const OPEN = 0;
/** A setting is this many distinctive lines on each side, within `SETTING_REACH` lines. */
const SETTING_LINES = 3;
const SETTING_REACH = 16;
/** Stands for the file's start or end in a setting. No line's key (see `keyOf`) can equal it. */
const EDGE = "\n";
/** A line this long can be recognised even from a passage that shows nothing around it. */
const LONG_LINE = 12;
/** Bounds the work for a line that is repeated all over a file. */
const MOST_SIGHTINGS = 32;
const MOST_REWRAPPED_LINES = 60;

/** Words that anyone may type, so that a line with no others says nothing about its author. */
const STOCK_WORDS =
  /\b(?:async|await|begin|break|case|catch|continue|default|div|do|done|else|end|endif|err|error|esac|except|false|fi|finally|if|nil|none|null|ok|pass|raise|result|return|self|then|this|throw|true|try|undefined|[01e])\b/gi;

const isDistinctive = (key: string) => hasWords(key.replace(STOCK_WORDS, ""));

/** Returns a line's key: its text without spacing, except for one space between two words. */
const keyOf = (line: string) =>
  line.replace(/[ \t\r]+/g, " ").replace(/(?<![\w\x80-\xff]) | (?![\w\x80-\xff])/g, "");

/** Strips spaces, commas and semicolons, which a formatter adds and drops as it splits or joins lines. */
const unwrapped = (key: string) => key.replace(/[ ,;]/g, "");

const textOfKeys = (keys: string[]) =>
  new Text(Buffer.from(keys.map((key) => `${key}\n`).join(""), "latin1"));

/** The text and author of every line, by id. Files share one table, so that a rename keeps its ids. */
export class LineTable<Author> {
  readonly keys = [""];
  readonly authors: (Author | undefined)[] = [undefined];

  add(key: string, author: Author | undefined): number {
    this.authors.push(author);
    return this.keys.push(key) - 1;
  }
}

export interface Content {
  /** The hash of the bytes. */
  blob: string;
  text(): Text;
  /** Set for a passage from an edit call, whose place in the file is unknown. */
  isPassage?: boolean;
}

export interface Version {
  content: Content;
  /** Each line's id in the `LineTable`. */
  ids: Int32Array;
  /** The version's place in the file's history. */
  step: number;
}

export interface Derivation<Author> {
  /** The version to diff against. */
  base?: Version;
  /**
   * How the content came from `base`: by a recorded `edit`, by an `unseen` change to the same working file,
   * or not at all, if it is only `related`, as another branch's version is.
   */
  link: "edit" | "unseen" | "related";
  /** The content's place in the file's history. Lines are not looked up in versions from later steps. */
  step: number;
  /** The author of new lines. */
  author?: Author;
  /** Set if the author typed the new lines, so that a look-up must not credit them to an earlier author. */
  isTyped?: boolean;
  /** The versions that an undo or a redo takes lines from. */
  restoredFrom?: Version[];
}

type Run = TextComparison["kept"][number];
type Direction = 1 | -1;

/** A line's place in a known version. */
interface Sighting {
  version: Version;
  at: number;
}

/** Joins the runs that continue one another, and orders them as in the new text. */
function joined(runs: Run[]): Run[] {
  const result: Run[] = [];
  for (const run of runs.filter(({ count }) => count > 0).sort((a, b) => a.to - b.to)) {
    const last = result.at(-1);
    if (last && last.from + last.count === run.from && last.to + last.count === run.to)
      last.count += run.count;
    else result.push(run);
  }
  return result;
}

/** Scores how alike two settings of a line are, from up to 2 for each side. Higher is more alike. */
function likeness(key: string, ours: string[][], theirs: string[][]): number {
  let score = 0;
  for (const [index, side] of ours.entries()) {
    const other = theirs[index] ?? [];
    if (side.length === 0 || other.length === 0) score += key.length >= LONG_LINE ? 1 : 0;
    else if (side[0] === other[0] && side[0] !== EDGE) score += 2;
    else if (side.some((line) => other.includes(line))) score += 1;
  }
  // If a neighbour has changed sides, the line is in another place.
  const hasCrossed = ours.some((side, index) =>
    side.some((line) => line !== EDGE && theirs[1 - index]?.includes(line) && !theirs[index]?.includes(line)),
  );
  return hasCrossed ? score - 1 : score;
}

/** A version whose lines are being identified. */
class Draft<Author> {
  readonly ids: Int32Array;
  readonly text: Text;
  readonly #table: LineTable<Author>;
  readonly #isBarred: (id: number) => boolean;
  readonly #keys = new Map<number, string>();
  /** The known lines whose text this version has with other line breaks. */
  readonly #rewrapped = new Set<number>();
  #repeated: Set<string | undefined> | undefined;

  constructor(table: LineTable<Author>, text: Text, isBarred: (id: number) => boolean) {
    this.#table = table;
    this.#isBarred = isBarred;
    this.text = text;
    this.ids = new Int32Array(text.length);
  }

  readonly keyAt = (at: number): string | undefined => {
    const id = this.ids[at];
    if (id !== OPEN) return id === undefined ? undefined : this.#table.keys[id];
    const key = this.#keys.get(at) ?? keyOf(this.text.lines(at, at + 1)[0] ?? "");
    this.#keys.set(at, key);
    return key;
  };

  open(): number[] {
    const open: number[] = [];
    for (let at = this.ids.indexOf(OPEN); at >= 0; at = this.ids.indexOf(OPEN, at + 1)) open.push(at);
    return open;
  }

  /** Whether several different lines of this version have the key. */
  isRepeated(key: string | undefined): boolean {
    if (!this.#repeated) {
      const firstIds = new Map<string | undefined, number | undefined>();
      this.#repeated = new Set();
      for (let at = 0; at < this.ids.length; at++) {
        const each = this.keyAt(at);
        const first = firstIds.get(each);
        if (first === undefined) firstIds.set(each, this.ids[at]);
        else if (first === OPEN || first !== this.ids[at]) this.#repeated.add(each);
      }
    }
    return this.#repeated.has(key);
  }

  /**
   * Returns the nearest distinctive lines above and below line `at` of a text, which `keyAt` reads. The lines
   * that this version repeats are passed over, since they would make different places look alike.
   */
  settingOf(keyAt: (at: number) => string | undefined, at: number, { isPassage }: Content): string[][] {
    return [-1, 1].map((way) => {
      const side: string[] = [];
      for (let distance = 1; distance <= SETTING_REACH && side.length < SETTING_LINES; distance++) {
        const key = keyAt(at + way * distance);
        if (key === undefined) return isPassage ? side : [...side, EDGE];
        if (isDistinctive(key) && !this.isRepeated(key)) side.push(key);
      }
      return side;
    });
  }

  /** Whether a known line can be one of this version's. A second copy of a line is a new line. */
  isFree(id: number): boolean {
    return id !== OPEN && !this.#rewrapped.has(id) && !this.#isBarred(id) && !this.ids.includes(id);
  }

  /** Extends the match of line `at` with `source`'s line `from` in one direction, while they agree. */
  grow(at: number, source: Int32Array, from: number, way: Direction): void {
    const { keys, authors } = this.#table;
    let author = authors[this.ids[at] ?? OPEN];
    // Braces and the like beyond the author's own lines count only if the match goes on after them.
    const unsure: [at: number, id: number][] = [];
    const confirm = () => {
      for (const [line, id] of unsure.splice(0)) this.ids[line] = id;
    };
    let ours = at + way;
    let theirs = from + way;
    while (this.ids[ours] === OPEN && source[theirs] !== undefined) {
      const id = source[theirs] ?? OPEN;
      const key = this.keyAt(ours) ?? "";
      if (key === keys[id]) {
        if (!this.isFree(id)) return;
        unsure.push([ours, id]);
        const isSameAuthor = unsure.length === 1 && author !== undefined && authors[id] === author;
        if (isSameAuthor || (isDistinctive(key) && !(authors[id] && this.isRepeated(key)))) {
          author = authors[id];
          confirm();
        }
        ours += way;
        theirs += way;
      } else if (key === "") ours += way;
      else if (keys[id] === "") theirs += way;
      else {
        const wrapped = this.#takeRewrapped(ours, source, theirs, way);
        if (!wrapped) return;
        confirm();
        author = authors[this.ids[ours] ?? OPEN];
        ours += way * wrapped.ours;
        theirs += way * wrapped.theirs;
      }
    }
    if (this.ids[ours] === source[theirs]) confirm();
  }

  /** Matches lines with `source`'s text, broken at other places. Returns each side's line count. */
  #takeRewrapped(at: number, source: Int32Array, from: number, way: Direction) {
    const { keys, authors } = this.#table;
    const lines: number[] = [];
    const ids: number[] = [];
    const extended = (text: string, key = "") => (way > 0 ? text + unwrapped(key) : unwrapped(key) + text);
    const leads = (part: string, whole: string) => (way > 0 ? whole.startsWith(part) : whole.endsWith(part));
    let ours = "";
    let theirs = "";
    while (ours === "" || ours !== theirs) {
      if (lines.length + ids.length > MOST_REWRAPPED_LINES) return undefined;
      if (leads(ours, theirs)) {
        const line = at + way * lines.length;
        if (this.ids[line] !== OPEN) return undefined;
        lines.push(line);
        ours = extended(ours, this.keyAt(line));
      } else {
        const id = source[from + way * ids.length];
        if (id === undefined || !leads(theirs, ours)) return undefined;
        ids.push(id);
        theirs = extended(theirs, keys[id]);
      }
    }
    if (lines.length + ids.length === 2 || !ids.every((id) => this.isFree(id))) return undefined;
    const [author, ...others] = new Set(ids.filter((id) => keys[id] !== "").map((id) => authors[id]));
    for (const id of ids) this.#rewrapped.add(id);
    for (const line of lines)
      this.ids[line] = this.#table.add(this.keyAt(line) ?? "", others.length === 0 ? author : undefined);
    return { ours: lines.length, theirs: ids.length };
  }
}

export class LineMatcher<Author> {
  readonly #table: LineTable<Author>;
  /** By key: where each line was first seen, and seen again with new neighbours. */
  readonly #sightings = new Map<string, Sighting[]>();
  /** By line id: the step at which an undo removed it. The same text after that counts as typed again. */
  readonly #undoneAt = new Map<number, number>();

  constructor(table: LineTable<Author>) {
    this.#table = table;
  }

  /** Identifies the lines of `content`. With `remember`, the result is evidence for later versions. */
  derive(content: Content, how: Derivation<Author>, remember: boolean): Version {
    const { base, link, step, restoredFrom } = how;
    const isBarred = (id: number) => !restoredFrom && (this.#undoneAt.get(id) ?? step) < step;
    const hasUndone = link === "related" && this.#undoneAt.size > 0;
    if (base?.content.blob === content.blob && !(hasUndone && base.ids.some(isBarred)))
      return { content, ids: base.ids, step };

    const text = content.text();
    // Comparing before `new Draft` finds where the lines start, which is quicker than searching for them.
    const comparison = base && compareTexts(base.content.text(), text);
    const draft = new Draft(this.#table, text, isBarred);
    const { ids } = draft;
    const { kept, doubtful } =
      base && comparison ? this.#diff(base, draft, comparison) : { kept: [], doubtful: [] };
    const diffed = ids.slice();
    for (const run of kept) this.#dropChanceMatches(draft, run, link);
    if (hasUndone) for (const [at, id] of ids.entries()) if (isBarred(id)) ids[at] = OPEN;
    const changed = draft.open();
    for (const source of restoredFrom ?? []) this.#restore(draft, source);
    if (base) {
      for (const { from, to, count } of kept.filter((run) => run.count > 0)) {
        draft.grow(to, base.ids, from, -1);
        draft.grow(to + count - 1, base.ids, from + count - 1, 1);
      }
      draft.grow(-1, base.ids, -1, 1);
      draft.grow(ids.length, base.ids, base.ids.length, -1);
    }
    // Restore the dropped matches, so that a recorded edit is not credited with a brace that it left alone.
    if (link === "edit")
      for (const at of draft.open()) if (draft.isFree(diffed[at] ?? OPEN)) draft.ids[at] = diffed[at] ?? OPEN;
    this.#lookUp(draft, content, how);
    const isDoubtful = new Set(doubtful);
    for (const at of draft.open())
      ids[at] = this.#table.add(draft.keyAt(at) ?? "", isDoubtful.has(at) ? undefined : how.author);

    const version = { content, ids, step };
    const edges = kept.flatMap(({ to, count }) => (count > 0 ? [to, to + count - 1] : []));
    if (remember) this.remember(version, new Set([...changed, ...edges]));
    return version;
  }

  /** Makes lines of a version, by default all, evidence for later versions. */
  remember(version: Version, lines: Iterable<number> = version.ids.keys()): void {
    for (const at of lines) {
      const key = this.#table.keys[version.ids[at] ?? OPEN] ?? "";
      if (!hasWords(key)) continue;
      const sightings = this.#sightings.get(key);
      if (sightings) sightings.push({ version, at });
      else this.#sightings.set(key, [{ version, at }]);
    }
  }

  /** Records which lines an undo or a redo removed, and which it brought back. */
  noteReversal(before: Version | undefined, after: Version | undefined, step: number): void {
    const left = new Set(after?.ids);
    for (const id of left) this.#undoneAt.delete(id);
    for (const id of before?.ids ?? [])
      if (!left.has(id) && this.#table.authors[id]) this.#undoneAt.set(id, step);
  }

  /** Gives unchanged lines their ids. Compares keys, which is slow, only if some line was respaced. */
  #diff(base: Version, draft: Draft<Author>, ofBytes: TextComparison): TextComparison {
    const { keys } = this.#table;
    const apply = ({ kept, doubtful }: TextComparison) => {
      draft.ids.fill(OPEN);
      for (const { from, to, count } of kept) draft.ids.set(base.ids.subarray(from, from + count), to);
      return { kept: joined(kept), doubtful };
    };
    const exact = apply(ofBytes);
    const added = new Set(draft.open().map(draft.keyAt));
    let next = 0;
    let isRespaced = false;
    const inOldOrder = exact.kept.toSorted((a, b) => a.from - b.from);
    for (const { from, count } of [...inOldOrder, { from: base.ids.length, count: 0 }]) {
      isRespaced ||= base.ids.subarray(next, from).some((id) => keys[id] !== "" && added.has(keys[id]));
      next = from + count;
    }
    if (!isRespaced) return exact;
    const old = textOfKeys(Array.from(base.ids, (id) => keys[id] ?? ""));
    return apply(compareTexts(old, textOfKeys(Array.from(draft.ids, (_, at) => draft.keyAt(at) ?? ""))));
  }

  /** Shrinks a run of equal lines to the part that cannot be chance, and opens the rest. */
  #dropChanceMatches(draft: Draft<Author>, run: Run, link: Derivation<Author>["link"]): void {
    const { ids, keyAt } = draft;
    // A repeated line is boilerplate, which a person may have typed where an agent's copy was.
    const mayBeRetyped = (at: number) =>
      link !== "edit" &&
      this.#table.authors[ids[at] ?? OPEN] !== undefined &&
      this.#sightings.get(keyAt(at) ?? "")?.some((seen) => seen.version.ids[seen.at] !== ids[at]) &&
      draft.isRepeated(keyAt(at));
    const isTelling = (at: number) => isDistinctive(keyAt(at) ?? "") && !mayBeRetyped(at);
    let start = run.to;
    let end = run.to + run.count;
    if (start > 0) while (start < end && !isTelling(start)) start++;
    if (end < ids.length) while (start < end && !isTelling(end - 1)) end--;
    // A lone match in a merely related version may be chance, so it is left for `#lookUp` to decide.
    if (link === "related" && end - start === 1) end = start;
    ids.fill(OPEN, run.to, start);
    ids.fill(OPEN, end, run.to + run.count);
    run.from += start - run.to;
    run.to = start;
    run.count = end - start;
  }

  #restore(draft: Draft<Author>, source: Version): void {
    if (!draft.ids.includes(OPEN)) return;
    for (const { from, to, count } of compareTexts(source.content.text(), draft.text).kept)
      for (const [offset, id] of source.ids.subarray(from, from + count).entries())
        if (draft.ids[to + offset] === OPEN) draft.ids[to + offset] = id;
  }

  /** Matches open lines with earlier sightings, the likeliest first. Among equals, the oldest line wins. */
  #lookUp(draft: Draft<Author>, content: Content, { step, isTyped }: Derivation<Author>): void {
    const { keys, authors } = this.#table;
    const known = draft.open().filter((at) => this.#sightings.has(draft.keyAt(at) ?? ""));
    if (known.length === 0) return;
    const matches = known.flatMap((at) => {
      const key = draft.keyAt(at) ?? "";
      const needed = !isDistinctive(key) ? 4 : draft.isRepeated(key) ? 3 : 2;
      const setting = draft.settingOf(draft.keyAt, at, content);
      const earlier = (this.#sightings.get(key) ?? []).filter(({ version }) => version.step <= step);
      return earlier.slice(-MOST_SIGHTINGS).flatMap((sighting) => {
        const { ids, content: seenIn } = sighting.version;
        const id = ids[sighting.at] ?? OPEN;
        if (isTyped && authors[id]) return [];
        const seen = draft.settingOf((line) => keys[ids[line] ?? -1], sighting.at, seenIn);
        const score = likeness(key, setting, seen);
        return score >= needed ? [{ at, id, sighting, score }] : [];
      });
    });
    for (const { at, id, sighting } of matches.sort((a, b) => b.score - a.score || a.id - b.id)) {
      if (draft.ids[at] !== OPEN || !draft.isFree(id)) continue;
      draft.ids[at] = id;
      draft.grow(at, sighting.version.ids, sighting.at, 1);
      draft.grow(at, sighting.version.ids, sighting.at, -1);
    }
  }
}
