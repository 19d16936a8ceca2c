/**
 * Finds the checkpoint that wrote each line of a file, by replaying the file's recorded changes in order. If
 * one change's "after" differs from the next one's "before", the file was edited outside any checkpoint, and
 * the lines added by that edit have no author.
 */
import { ABSENT, type Change, type Checkpoint, type FileState } from "../../files/entries.js";
import type { Ledger } from "../../files/ledger.js";
import { isBinary } from "../../files/line-diff.js";
import { locateRecords } from "./ledger-search.js";
import { blobOf, renamedFrom } from "./renames.js";
import { compareTexts, Text } from "./text.js";

const NOBODY = 0;
const CACHED_FILES = 4;
const NO_TEXT = new Text(Buffer.alloc(0));

/** One version of a file. `authors` has a checkpoint id, or `NOBODY`, for each line. */
interface Version {
  state: FileState;
  authors: Int32Array;
}

const NO_FILE: Version = { state: ABSENT, authors: new Int32Array() };

interface FileEvent {
  checkpoint: Checkpoint;
  change: Change;
  /** The checkpoint's byte offset in the ledger (the workspace's checkpoint log). */
  offset: number;
  before?: Version;
  after?: Version;
}

/** Matches a git command that writes files, which it may do without moving HEAD. */
const GIT_WRITES =
  /\bgit(?:\s+(?:-[Cc]\s+\S+|--\S+))*\s+(?:checkout(?!\s+(?:-q\s+)?-b\b)|restore|reset|stash|clone|submodule|pull|merge|rebase|cherry-pick|(?:show|cat-file)\b[^;&|]*>)/;

/** Whether git may have written the checkpoint's lines, in which case their author is unknown. */
const mayBeFromGit = ({ git = [], command = "" }: Checkpoint): boolean =>
  git.some(({ operations }) => operations.some(({ kind }) => kind !== "commit" && kind !== "branch")) ||
  GIT_WRITES.test(command);

export class Authors {
  readonly checkpoints = new Map<number, Checkpoint>();
  readonly #ledger: Ledger;
  readonly #steps = new Map<string, FileEvent[]>();
  readonly #texts = new Map<string, Text>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Returns the author of each line of `path`, whose current state is `state`. */
  now(path: string, state: FileState): Int32Array {
    return this.#reach(path, this.#stepsOf(path).length, state).authors;
  }

  #textOf(state: FileState): Text {
    if (state.kind !== "file") return NO_TEXT;
    let text = this.#texts.get(state.blob);
    if (!text) {
      const bytes = this.#ledger.blobs.read(state.blob);
      text = isBinary(bytes) ? NO_TEXT : new Text(bytes);
      const [oldest = ""] = this.#texts.keys();
      if (this.#texts.size === CACHED_FILES) this.#texts.delete(oldest);
      this.#texts.set(state.blob, text);
    }
    return text;
  }

  #changesWith(text: string, end?: number): FileEvent[] {
    return locateRecords(this.#ledger.checkout, text, end)
      .flatMap(({ record: checkpoint, offset }) =>
        checkpoint.type === "checkpoint"
          ? checkpoint.files.map((change) => ({ checkpoint, change, offset }))
          : [],
      )
      .sort((a, b) => a.change.at - b.change.at);
  }

  #stepsOf(path: string): FileEvent[] {
    const steps =
      this.#steps.get(path) ?? this.#changesWith(path).filter(({ change }) => change.path === path);
    this.#steps.set(path, steps);
    return steps;
  }

  #indexOf({ path, at }: Change): number {
    return this.#stepsOf(path).findIndex(({ change }) => change.at === at);
  }

  /** Returns the version of the file after its first `count` changes. */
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

  /** Returns the version for `state`, in which the file was found some time after `count` changes. */
  #reach(path: string, count: number, state: FileState): Version {
    const last = this.#replay(path, count);
    const next = this.#stepsOf(path)[count];
    const source = last.state.kind === "file" ? last : (this.#movedByHand(path, state, next) ?? last);
    return this.#carry(source, state, NOBODY);
  }

  /** Finds the source of an unrecorded move: a missing file that a checkpoint left with the same bytes. */
  #movedByHand(path: string, state: FileState, next?: FileEvent): Version | undefined {
    const blob = blobOf(state);
    const before = next?.change.at ?? Number.POSITIVE_INFINITY;
    if (blob === undefined) return undefined;
    const found = this.#changesWith(blob, next?.offset).findLast(
      ({ change }) => change.path !== path && change.at < before && blobOf(change.after) === blob,
    )?.change;
    if (!found || this.#ledger.observe(found.path).kind !== "absent") return undefined;
    const index = this.#indexOf(found);
    const changedSince = (this.#stepsOf(found.path)[index + 1]?.change.at ?? before) < before;
    return changedSince ? undefined : this.#replay(found.path, index + 1);
  }

  /** Derives the version for `state`: unchanged lines keep their authors, and new lines get `author`. */
  #carry(version: Version, state: FileState, author: number): Version {
    if (blobOf(version.state) === blobOf(state)) return { state, authors: version.authors };
    const old = this.#textOf(version.state);
    const changed = this.#textOf(state);
    const { kept, doubtful } = compareTexts(old, changed);
    const authors = new Int32Array(changed.length).fill(author);
    for (const { from, to, count } of kept) authors.set(version.authors.subarray(from, from + count), to);
    for (const at of doubtful) authors[at] = NOBODY;
    return { state, authors };
  }

  #apply({ checkpoint, change }: FileEvent, own: Version, earlier: FileEvent[]): Version {
    this.checkpoints.set(checkpoint.id, checkpoint);
    const moved = renamedFrom(checkpoint, change, (state) => this.#textOf(state).lines());
    const before = moved ? this.#reach(moved.path, this.#indexOf(moved), moved.before) : own;
    if (checkpoint.action !== "write") return this.#takeBack(checkpoint, before, change.after, earlier);
    if (mayBeFromGit(checkpoint)) {
      const versions = earlier.flatMap((step) => [step.before, step.after]);
      const restored = versions.findLast((each) => each && blobOf(each.state) === blobOf(change.after));
      return this.#carry(restored ?? before, change.after, NOBODY);
    }
    const isCertain = !checkpoint.unconfirmed && !change.movedIn && change.before.kind !== "unknown";
    return this.#carry(before, change.after, isCertain ? checkpoint.id : NOBODY);
  }

  /** Applies an undo or redo, which authors nothing: a restored line gets its earlier author back. */
  #takeBack({ targets = [] }: Checkpoint, before: Version, state: FileState, earlier: FileEvent[]): Version {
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
    // Lines that survive from a partly undone checkpoint still belong to that checkpoint.
    const kept = this.#carry(before, state, NOBODY).authors;
    return { state, authors: authors.map((id, at) => (id === unsettled ? (kept[at] ?? NOBODY) : id)) };
  }
}
