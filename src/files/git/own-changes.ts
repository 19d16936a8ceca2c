/**
 * Separates an agent's own edits from what git wrote during the same shell command, such as a teammate's
 * commits in a pull. Git's writes are nobody's work.
 *
 * 1. `rewrites.ts` lists the versions that git moved each file between.
 * 2. A file that git did not rewrite is the agent's, and a file that ended as git's version is git's.
 * 3. In any other file, the lines that git added and removed are applied to the file as it was before. The
 *    agent's change leads from that text to the file as it was after.
 */
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { BlobBatch } from "../../storage/blobs.js";
import { runGit } from "../../workspaces/git.js";
import { Repository } from "../../workspaces/repository.js";
import {
  ABSENT,
  type Change,
  type Checkpoint,
  type FileState,
  isCaptured,
  isRepository,
  type LedgerRecord,
  modeOf,
  sameContent,
  sameState,
} from "../entries.js";
import { CheckpointHistory } from "../history.js";
import type { Checkout } from "../ledger.js";
import { fromLines, isBinary, lineEdits, lineEndingOf, toLines, withLineEnding } from "../line-diff.js";
import { contentOf } from "../patch.js";
import { repositoryOf } from "./activity.js";
import {
  type GitVersion,
  isOnlyGit,
  mayHaveRewritten,
  type Rewrite,
  rewritesDuring,
  UnknownRewrite,
} from "./rewrites.js";
import type { GitActivity } from "./types.js";

/** A checkpoint's change to one path. */
export interface AgentWrite {
  checkpoint: Checkpoint;
  change: Change;
  /** Whether an undo took the change back, or git discarded it. */
  undone: boolean;
}

/** The `reason` of a change that is left out because git may have made it. */
const NOT_TOLD_APART = "git may have written it, and its part cannot be told from the agent's";

const CLONES = /\b(?:git|gh)\b[^;&|]*\s(?:clone|submodule|worktree)\s/;
const CONFLICT_MARKER = /^(?:<{7} |={7}\r?\n|>{7} |\|{7} )/;

type FileRewrite = { kind: Rewrite["kind"]; from: GitVersion; to: GitVersion };

/** Counts lines, ignoring their endings, which git may convert. */
class LineBag {
  readonly #counts = new Map<string, number>();

  add(line: string): void {
    const key = line.replace(/\r?\n$/, "");
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + 1);
  }

  /** Takes one such line out, and returns whether there was one. */
  take(line: string): boolean {
    const key = line.replace(/\r?\n$/, "");
    const count = this.#counts.get(key) ?? 0;
    if (count > 0) this.#counts.set(key, count - 1);
    return count > 0;
  }
}

/**
 * Returns `before` with only git's share of the edits that lead from `before` to `after`. Each of `steps` is
 * a pair of versions, old and new, between which git moved the file.
 */
function withEditsOfGit(before: string[], after: string[], steps: [string[], string[]][]): string[] {
  const added = new LineBag();
  const removed = new LineBag();
  for (const [old, changed] of steps) {
    // A step that reverses an earlier one cancels it, as in switching to a branch and back.
    const edits = lineEdits(old, changed);
    const gone = edits.flatMap(({ from, to }) => old.slice(from, to)).filter((line) => !added.take(line));
    const fresh = edits.flatMap(({ lines }) => lines).filter((line) => !removed.take(line));
    for (const line of gone) removed.add(line);
    for (const line of fresh) added.add(line);
  }
  const pieces: string[][] = [];
  let at = 0;
  for (const { from, to, lines } of lineEdits(before, after)) {
    pieces.push(
      before.slice(at, from),
      before.slice(from, to).filter((line) => !removed.take(line)),
      lines.filter((line) => added.take(line) || CONFLICT_MARKER.test(line)),
    );
    at = to;
  }
  return [...pieces, before.slice(at)].flat();
}

/**
 * Returns `after`, but with the merge conflicts of `before` put back unresolved. Returns undefined if no
 * resolution added a new line, because simply taking one side cannot be told from aborting the merge.
 */
function withConflicts(before: string[], after: string[]): string[] | undefined {
  let isOpen = false;
  const inConflict = before.map((line) => {
    const wasOpen = isOpen;
    isOpen = line.startsWith("<<<<<<< ") || (isOpen && !line.startsWith(">>>>>>> "));
    return wasOpen || isOpen;
  });
  const pieces: string[][] = [];
  const known = new Set(before);
  let isResolved = false;
  let at = 0;
  for (const { from, to, lines } of lineEdits(before, after)) {
    const resolves = inConflict.slice(from, to).includes(true);
    isResolved ||= resolves && lines.some((line) => !known.has(line));
    pieces.push(before.slice(at, from), resolves ? before.slice(from, to) : lines);
    at = to;
  }
  return isResolved ? [...pieces, before.slice(at)].flat() : undefined;
}

/** Separates the changes that one checkpoint made in one repository. */
class Separator {
  readonly #folder: string;
  readonly #blobs: BlobBatch;
  readonly activity: GitActivity;

  constructor(folder: string, blobs: BlobBatch, activity: GitActivity) {
    this.#folder = folder;
    this.#blobs = blobs;
    this.activity = activity;
  }

  /** Whether a state has the content of git's version, which `core.autocrlf` may have checked out with CRLF. */
  is(state: FileState, { id }: GitVersion): boolean {
    const hasContent = state.kind === "file" || state.kind === "link";
    if (!hasContent || id === undefined) return !hasContent && id === undefined;
    const matches = (bytes: Buffer) => {
      const hash = createHash(id.length === 40 ? "sha1" : "sha256");
      return hash.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === id;
    };
    const bytes = contentOf(state, this.#blobs);
    return matches(bytes) || (bytes.includes("\r\n") && matches(withLineEnding(bytes, "\n")));
  }

  #read({ id }: GitVersion): Buffer {
    if (id === undefined) return Buffer.alloc(0);
    const { status, stdout } = runGit(this.#folder, ["cat-file", "blob", id]);
    // For a file in Git LFS, git has only a pointer.
    if (status !== 0 || stdout.subarray(0, 30).includes("version https://git-lfs"))
      throw new UnknownRewrite();
    return stdout;
  }

  /** Returns the file as git alone would have left it. */
  leftByGit({ before, after }: Change, rewrites: FileRewrite[]): FileState {
    const [first] = rewrites;
    const last = rewrites.at(-1);
    if (!first || !last) return before;
    const setsMode = rewrites.some(({ from, to }) => from.mode !== to.mode);
    const mode = modeOf(setsMode ? after : before) ?? 0o644;
    const asFile = (bytes: Buffer): FileState => ({ kind: "file", blob: this.#blobs.add(bytes), mode });
    const old = contentOf(before, this.#blobs);
    const changed = contentOf(after, this.#blobs);
    const isText = before.kind !== "link" && after.kind !== "link" && !isBinary(old) && !isBinary(changed);
    if (!isText) return after;
    const resolved = this.activity.before.unfinished && withConflicts(toLines(old), toLines(changed));
    if (resolved) return asFile(fromLines(resolved));

    // A commit in the same command may have put the agent's edits into git's versions.
    const hasCommitted = this.activity.operations.some(({ kind }) => kind === "commit");
    const isAlone = first === last && (last.kind === "discard" || this.is(before, first.from));
    if (this.is(after, last.to) && (!hasCommitted || isAlone))
      return after.kind === "file" ? { ...after, mode } : after;
    if (isAlone && last.kind !== "apply") {
      const stored = this.#read(last.to);
      const bytes = lineEndingOf(changed) === "\r\n" ? withLineEnding(stored, "\r\n") : stored;
      const sameEndings = bytes.includes("\r\n") === changed.includes("\r\n");
      // If lines that git would have overwritten are still there, the command did not name this file after all.
      const written = new Set(toLines(bytes));
      const lost = new Set(toLines(old).filter((line) => !written.has(line)));
      const isOverwritten = last.kind === "checkout" || !toLines(changed).some((line) => lost.has(line));
      if (!isOverwritten) return before;
      if (sameEndings) return last.to.id === undefined ? ABSENT : asFile(bytes);
    }
    const ending = lineEndingOf(changed);
    const linesOf = (bytes: Buffer) => toLines(ending === "\r\n" ? withLineEnding(bytes, ending) : bytes);
    const steps = rewrites.map(({ kind, from, to }): [string[], string[]] => [
      linesOf(kind === "discard" ? old : this.#read(from)),
      linesOf(this.#read(to)),
    ]);
    const lines = withEditsOfGit(linesOf(old), toLines(changed), steps);
    if (lines.length > 0) return asFile(fromLines(lines));
    return before.kind === "absent" || last.to.id === undefined ? ABSENT : asFile(Buffer.alloc(0));
  }
}

/** Returns a folder where git can be asked about a checkout: its own, or else another of its repository. */
function folderFor({ home, userHome, root, scope }: Checkout): string {
  if (existsSync(root)) return root;
  const repository = Repository.of({ home, places: { userHome }, scope }, root);
  const prefix = repository.prefixOf(root) ?? "";
  return repository.folders.map((top) => join(top, prefix)).find((folder) => existsSync(folder)) ?? root;
}

/** Git took a file back to `state`, by a restore, a reset or a revert. */
interface TakenBack {
  state: FileState;
  /** If uncommitted edits were overwritten: the commit that was checked out. */
  overwroteAt?: string | null;
}

/** Marks the earlier writes to a path that git threw away. */
function markDiscarded(earlier: AgentWrite[], { state, overwroteAt }: TakenBack): void {
  const start = earlier.findLastIndex(({ change }) => sameContent(change.before, state));
  const isOverwritten = ({ checkpoint: { git = [] }, change }: AgentWrite) => {
    const activity = repositoryOf(git, change.path);
    return (
      activity !== undefined && activity.before.head === overwroteAt && activity.after.head === overwroteAt
    );
  };
  for (const write of start < 0 ? earlier.filter(isOverwritten) : earlier.slice(start)) write.undone = true;
}

export interface Separated {
  /** The agent's part of the change, if it has one. */
  own?: Change;
  takenBack?: TakenBack;
}

/** Separates a change from git's `rewrites` of its file. Returns undefined if git did not write the file. */
function separateFile(change: Change, rewrites: FileRewrite[], separator: Separator): Separated | undefined {
  if (!isCaptured(change)) return rewrites.some(({ kind }) => kind !== "reset") ? {} : undefined;
  if (rewrites.some(({ kind }) => kind === "unknown")) throw new UnknownRewrite();
  const made = rewrites.flatMap((rewrite): FileRewrite[] => {
    if (rewrite.kind !== "discard" && rewrite.kind !== "reset") return [rewrite];
    // Git overwrites no untracked file, though it removes one that it tracked before.
    const isUntracked =
      rewrite.to.id === undefined && (change.after.kind !== "absent" || rewrite.kind === "reset");
    const isSoft = rewrite.kind === "reset" && !separator.is(change.after, rewrite.to);
    return isUntracked || isSoft ? [] : [{ ...rewrite, kind: "discard" }];
  });
  if (made.length === 0) return undefined;
  const state = separator.leftByGit(change, made);
  const { before, operations } = separator.activity;
  const overwrote = made.at(-1)?.kind === "discard";
  const goesBack = overwrote || operations.some(({ kind }) => kind === "reset" || kind === "revert");
  const isTakenBack = goesBack && !before.unfinished && !sameContent(state, change.before);
  return {
    own: sameState(state, change.after) ? undefined : { ...change, before: state },
    takenBack: isTakenBack ? { state, overwroteAt: overwrote ? before.head : undefined } : undefined,
  };
}

/** Splits each change that git had a part in. `root` gives a folder where git can be asked. */
export function separate(
  checkpoint: Checkpoint,
  root: () => string,
  blobs: BlobBatch,
): Map<Change, Separated> {
  const { git = [], command = "", files } = checkpoint;
  const separated = new Map<Change, Separated>();
  const clones = files.flatMap(({ path, before }) =>
    before.kind === "absent" && isRepository(path) && CLONES.test(command) ? path.replace(/[^/]*$/, "") : [],
  );
  for (const change of files)
    if (clones.some((folder) => change.path.startsWith(folder))) separated.set(change, {});

  for (const activity of git.filter((each) => mayHaveRewritten(each, command))) {
    const changes = files.filter(
      (change) => !separated.has(change) && repositoryOf(git, change.path) === activity,
    );
    const inner = ({ path }: Change) => path.slice(activity.repository ? activity.repository.length + 1 : 0);
    const folder = join(root(), activity.repository);
    const separator = new Separator(folder, blobs, activity);
    const unlessUnknown = (among: Change[], work: () => void) => {
      try {
        work();
      } catch (error) {
        if (!(error instanceof UnknownRewrite)) throw error;
        const after: FileState = { kind: "unknown", reason: NOT_TOLD_APART };
        for (const change of among) {
          const isFolder = change.before.kind === "folder" || change.after.kind === "folder";
          separated.set(change, isFolder || isOnlyGit(command) ? {} : { own: { ...change, after } });
        }
      }
    };
    unlessUnknown(changes, () => {
      const rewrites = rewritesDuring(folder, activity, checkpoint, changes.map(inner));
      for (const change of changes) {
        const ofFile = rewrites.flatMap(({ kind, files }) => {
          const versions = files.get(inner(change));
          return versions ? [{ kind, ...versions }] : [];
        });
        unlessUnknown([change], () => {
          const parts = separateFile(change, ofFile, separator);
          if (parts) separated.set(change, parts);
        });
      }
    });
  }
  return separated;
}

/**
 * Lists the writes in a checkout's `records`, without what git wrote. The records must be oldest first, and
 * include every undo of those writes. New content is added to `blobs`, uncommitted.
 */
export function ownWrites(checkout: Checkout, records: LedgerRecord[], blobs: BlobBatch): AgentWrite[] {
  const history = new CheckpointHistory({ backwards: () => records.toReversed() });
  const writes = history.checkpoints
    .filter(({ action }) => action === "write")
    .reverse()
    .flatMap((checkpoint) => checkpoint.files.map((change) => ({ checkpoint, change })));
  let folder: string | undefined;
  const root = () => (folder ??= folderFor(checkout));
  const checkpoints = new Map<Checkpoint, Map<Change, Separated>>();
  const byPath = new Map<string, AgentWrite[]>();
  return writes.flatMap(({ checkpoint, change }) => {
    const undone = history.standing(checkpoint.id, change.path) === "undone";
    // A tool that names its files, unlike a shell command, does not run git.
    if (checkpoint.observed && !checkpoints.has(checkpoint))
      checkpoints.set(checkpoint, separate(checkpoint, root, blobs));
    const { own, takenBack } = checkpoints.get(checkpoint)?.get(change) ?? { own: change };
    const earlier = byPath.get(change.path) ?? [];
    byPath.set(change.path, earlier);
    if (takenBack && !undone) markDiscarded(earlier, takenBack);
    if (!own) return [];
    const write = { checkpoint, change: own, undone };
    earlier.push(write);
    return [write];
  });
}
