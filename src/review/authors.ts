/**
 * Which checkpoint wrote each line. A file's recorded changes are replayed in order, and each line carries its
 * author from one version to the next. Where one change's "after" is not the next one's "before", someone
 * edited unseen, and the lines that are new there have no author.
 */
import { ADDED, type Alignment, align, UNALIGNED, uniqueLines } from "../checkpoints/align.js";
import { ABSENT, type Change, type Checkpoint, type FileState } from "../checkpoints/entries.js";
import type { Ledger } from "../checkpoints/ledger.js";
import { isBinary } from "../checkpoints/line-diff.js";
import { recordsWith } from "./ledger-search.js";
import { blobOf, renamedFrom } from "./renames.js";

const NOBODY = 0;
const CACHED_FILES = 4;

/** `authors` has a checkpoint's number for each line, or `NOBODY`. */
interface Version {
  state: FileState;
  authors: Int32Array;
}

const NO_FILE: Version = { state: ABSENT, authors: new Int32Array() };

interface Step {
  checkpoint: Checkpoint;
  change: Change;
  before?: Version;
  after?: Version;
}

/** Without their ends or a BOM, so that converting a file, or appending to its last line, changes no author. */
export function splitLines(bytes: Buffer): string[] {
  const text = bytes.toString("latin1", bytes.subarray(0, 3).toString() === "\ufeff" ? 3 : 0);
  const lines = text.split(text.includes("\r") ? /\r?\n/ : "\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** Also pairs a line that left one place and came to another, and then the lines that moved with it. */
function alignWithMoves(old: string[], changed: string[]): Alignment {
  const sources = align(old, changed);
  const kept = new Uint8Array(old.length);
  const added: [number, string][] = [];
  for (let at = 0; at < sources.length; at++) {
    const source = sources[at] ?? ADDED;
    if (source >= 0) kept[source] = 1;
    else added.push([at, changed[at] ?? ""]);
  }
  const removed: [number, string][] = [];
  for (let at = kept.indexOf(0); at >= 0; at = kept.indexOf(0, at + 1)) removed.push([at, old[at] ?? ""]);

  const gone = uniqueLines(removed);
  for (const [line, to] of uniqueLines(added)) {
    const from = gone.get(line);
    if (from === undefined || !/[\w\x80-\xff]/.test(line)) continue;
    if (from < 0 || to < 0) continue;
    for (const direction of [1, -1]) {
      let [a, b] = direction > 0 ? [from, to] : [from - 1, to - 1];
      for (; kept[a] === 0 && (sources[b] ?? 0) < 0 && old[a] === changed[b]; a += direction, b += direction)
        [sources[b], kept[a]] = [a, 1];
    }
  }
  // Words that left one place and came to several, or the reverse, may have moved too.
  for (const [at, line] of added) {
    const mayHaveMoved = sources[at] === ADDED && gone.has(line) && /\w{3}/.test(line);
    if (mayHaveMoved && removed.some(([index, text]) => text === line && !kept[index]))
      sources[at] = UNALIGNED;
  }
  return sources;
}

const GIT_WRITES =
  /\bgit\b[^;&|]*\s(?:checkout|restore|reset|stash|clone|submodule|pull|merge|rebase|cherry-pick)\b/;

/** Whether git may have put lines there, which anyone may have written. */
const isGitsWork = ({ git = [], command = "" }: Checkpoint): boolean =>
  git.some(({ operations }) => operations.some(({ kind }) => kind !== "commit" && kind !== "branch")) ||
  GIT_WRITES.test(command.replace(/\bcheckout\s+(?:-q\s+)?-b\b/g, ""));

export class Authors {
  readonly checkpoints = new Map<number, Checkpoint>();
  readonly #ledger: Ledger;
  readonly #steps = new Map<string, Step[]>();
  readonly #lines = new Map<string, string[]>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** The author of each line of `path`, which is now in `state`. */
  now(path: string, state: FileState): Int32Array {
    return this.#reach(path, this.#stepsOf(path).length, state).authors;
  }

  readonly #linesOf = (state: FileState): string[] => {
    if (state.kind !== "file") return [];
    let lines = this.#lines.get(state.blob);
    if (!lines) {
      const bytes = this.#ledger.blobs.read(state.blob);
      lines = isBinary(bytes) ? [] : splitLines(bytes);
      const [oldest = ""] = this.#lines.keys();
      if (this.#lines.size === CACHED_FILES) this.#lines.delete(oldest);
      this.#lines.set(state.blob, lines);
    }
    return lines;
  };

  #changesWith(text: string): Step[] {
    return recordsWith(this.#ledger.site, text)
      .flatMap((checkpoint) =>
        checkpoint.type === "checkpoint" ? checkpoint.files.map((change) => ({ checkpoint, change })) : [],
      )
      .sort((a, b) => a.change.at - b.change.at);
  }

  #stepsOf(path: string): Step[] {
    const steps =
      this.#steps.get(path) ?? this.#changesWith(path).filter(({ change }) => change.path === path);
    this.#steps.set(path, steps);
    return steps;
  }

  #indexOf({ path, at }: Change): number {
    return this.#stepsOf(path).findIndex(({ change }) => change.at === at);
  }

  /** The file after its first `count` changes. */
  #replay(path: string, count: number): Version {
    const steps = this.#stepsOf(path);
    if (count <= 0) return NO_FILE;
    const done = steps[count - 1]?.after;
    if (done) return done;
    for (const [index, step] of steps.slice(0, count).entries()) {
      if (step.after) continue;
      step.before = this.#reach(path, index, step.change.before);
      step.after = this.#apply(step, step.before, steps.slice(0, index));
    }
    return steps[count - 1]?.after ?? NO_FILE;
  }

  /** The file as it was found, in `state`, some time after its first `count` changes. */
  #reach(path: string, count: number, state: FileState): Version {
    const last = this.#replay(path, count);
    const before = this.#stepsOf(path)[count]?.change.at ?? Number.POSITIVE_INFINITY;
    const source = last.state.kind === "file" ? last : (this.#movedByHand(path, state, before) ?? last);
    return this.#carry(source, state, NOBODY);
  }

  /** A file that appears unrecorded, with the very bytes that a checkpoint left in one that is gone. */
  #movedByHand(path: string, state: FileState, before: number): Version | undefined {
    const blob = blobOf(state);
    if (blob === undefined) return undefined;
    const found = this.#changesWith(blob).findLast(
      ({ change }) => change.path !== path && change.at < before && blobOf(change.after) === blob,
    )?.change;
    if (!found || this.#ledger.observe(found.path).kind !== "absent") return undefined;
    const index = this.#indexOf(found);
    const changedSince = (this.#stepsOf(found.path)[index + 1]?.change.at ?? before) < before;
    return changedSince ? undefined : this.#replay(found.path, index + 1);
  }

  /** Lines that are kept keep their authors, and new ones get `author`. */
  #carry(version: Version, state: FileState, author: number): Version {
    if (blobOf(version.state) === blobOf(state)) return { state, authors: version.authors };
    const authors = alignWithMoves(this.#linesOf(version.state), this.#linesOf(state));
    for (let at = 0; at < authors.length; at++) {
      const source = authors[at] ?? UNALIGNED;
      authors[at] = source >= 0 ? (version.authors[source] ?? NOBODY) : source === ADDED ? author : NOBODY;
    }
    return { state, authors };
  }

  #apply({ checkpoint, change }: Step, own: Version, earlier: Step[]): Version {
    this.checkpoints.set(checkpoint.id, checkpoint);
    const moved = renamedFrom(checkpoint, change, this.#linesOf);
    const before = moved ? this.#reach(moved.path, this.#indexOf(moved), moved.before) : own;
    if (checkpoint.action !== "write") return this.#takeBack(checkpoint, before, change.after, earlier);
    if (isGitsWork(checkpoint)) {
      const versions = earlier.flatMap((step) => [step.before, step.after]);
      const restored = versions.findLast((each) => each && blobOf(each.state) === blobOf(change.after));
      return this.#carry(restored ?? before, change.after, NOBODY);
    }
    const isCertain = !checkpoint.unconfirmed && !change.movedIn && change.before.kind !== "unknown";
    return this.#carry(before, change.after, isCertain ? checkpoint.id : NOBODY);
  }

  /** A reversal writes nothing of its own. A line that it brings back has the author that it had before. */
  #takeBack({ targets = [] }: Checkpoint, before: Version, state: FileState, earlier: Step[]): Version {
    const unsettled = -1;
    const undone = new Set(targets);
    const authors = this.#carry(before, state, unsettled).authors.map((id) =>
      undone.has(id) ? unsettled : id,
    );
    for (const step of earlier) {
      if (!step.before || !undone.has(step.checkpoint.id) || !authors.includes(unsettled)) continue;
      for (const [at, id] of this.#carry(step.before, state, unsettled).authors.entries())
        if (authors[at] === unsettled) authors[at] = id;
    }
    // What is left of a target that was only partly taken back is still its own.
    const kept = this.#carry(before, state, NOBODY).authors;
    return { state, authors: authors.map((id, at) => (id === unsettled ? (kept[at] ?? NOBODY) : id)) };
  }
}
