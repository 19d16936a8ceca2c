/**
 * Replays a file's recorded changes, from every checkout, in order of time. A line keeps its author if an
 * earlier version had it. Otherwise it belongs to the change that added it, or to nobody if that is uncertain
 * or the line turned up between changes.
 */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Change, type Checkpoint, type FileState, isCaptured } from "../../files/entries.js";
import { repositoryOf } from "../../files/git/activity.js";
import type { Separated } from "../../files/git/own-changes.js";
import { separate } from "../../files/git/own-changes.js";
import { isBinary } from "../../files/line-diff.js";
import { blobOf, renamedFrom } from "../../files/renames.js";
import { sha256 } from "../../model/ids.js";
import { BlobBatch, tryReadBlob } from "../../storage/blobs.js";
import type { Home } from "../../storage/home.js";
import { askGit } from "../../workspaces/git.js";
import { Spellings } from "../../workspaces/spelling.js";
import type { CalledChange, CheckpointedChange, Evidence, FileChange } from "./evidence.js";
import { type Content, type Derivation, LineMatcher, LineTable, type Version } from "./line-matcher.js";
import { textAfter } from "./replay-edits.js";
import { Text } from "./text.js";

const CACHED_TEXTS = 4;
const NO_TEXT = new Text(Buffer.alloc(0));

const GIT = String.raw`\bgit(?:\s+(?:-[Cc]\s+\S+|--\S+))*\s+`;
/** Matches a git command that sets files to versions in its history, which it may do without moving HEAD. */
const GIT_CHECKS_OUT = new RegExp(
  String.raw`${GIT}(?:checkout(?!\s+(?:-q\s+)?-b\b)|restore|reset|stash|pull|merge|rebase|cherry-pick|revert)`,
);
/** Matches a git command that may copy others' text. A patch in a here-document is the agent's own. */
const GIT_COPIES = new RegExp(
  String.raw`${GIT}(?:clone|submodule|worktree\s+add|(?:apply|am)\b(?![^;&|]*<<)|(?:show|cat-file|diff|format-patch|archive)\b[^;&]*(?:>|\|\s*(?:patch|tar|tee)\b))`,
);

/** Whether git, and not the agent, may have written the checkpoint's lines. */
const mayBeFromGit = ({ git = [], command = "" }: Checkpoint): boolean =>
  git.some(({ operations }) => operations.some(({ kind }) => kind !== "commit" && kind !== "branch")) ||
  GIT_CHECKS_OUT.test(command) ||
  GIT_COPIES.test(command);

const branchOf = ({ git }: Checkpoint, when: "before" | "after") =>
  git?.find(({ repository }) => repository === "")?.[when].branch;

/** Wraps bytes that are in memory, and in no blob. */
export function contentOf(bytes: Buffer, isPassage = false): Content {
  return { blob: sha256(bytes), text: () => (isBinary(bytes) ? NO_TEXT : new Text(bytes)), isPassage };
}

/** Where a version was seen: in the working file of a checkout or a session, and on which branch. */
export interface Place {
  /** The id of the checkout's ledger (its checkpoint log), or of the session for a transcript's edit call. */
  owner: string | undefined;
  branch?: string | null;
}

/** A change, and the versions around it once it has been replayed. A missing file has no version. */
interface Step {
  change: FileChange;
  place: Place;
  before?: Version;
  after?: Version;
}

interface History {
  steps: Step[];
  /** The number of steps that have been replayed. */
  done: number;
  isReplaying: boolean;
  matcher: LineMatcher<FileChange>;
}

const placeOf = (change: FileChange): Place =>
  "edit" in change
    ? { owner: change.edit.session }
    : { owner: change.ledger.id, branch: branchOf(change.checkpoint, "after") };

/** The histories of a repository's files. Each is replayed once, when it is first needed. */
export class FileHistories {
  readonly #home: Home;
  readonly #top: string;
  readonly #evidence: Evidence;
  readonly #table = new LineTable<FileChange>();
  readonly #histories = new Map<string, History>();
  readonly #texts = new Map<string, Text>();
  readonly #separated = new Map<Checkpoint, Map<Change, Separated>>();
  /** Holds, in memory, the versions that git left before an agent edited them in the same command. */
  readonly #gitVersions: BlobBatch;
  readonly #unreadable = new Set<string>();

  constructor(home: Home, top: string, evidence: Evidence) {
    this.#home = home;
    this.#top = top;
    this.#gitVersions = new BlobBatch(home);
    this.#evidence = evidence;
  }

  /** Returns the change that wrote each line of a version of `path`, ignoring changes after `until`. */
  origins(path: string, content: Content, place: Place, until?: string): (FileChange | undefined)[] {
    const { steps } = this.#historyOf(path);
    const count = steps.findLastIndex(({ change }) => until === undefined || change.time <= until) + 1;
    const version = this.#reach(path, count, content, place, { until, remember: false });
    return Array.from(version.ids, (id) => this.#table.authors[id]);
  }

  #historyOf(path: string): History {
    const history = this.#histories.get(path) ?? {
      steps: this.#evidence.changesOf(path).map((change) => ({ change, place: placeOf(change) })),
      done: 0,
      isReplaying: false,
      matcher: new LineMatcher(this.#table),
    };
    this.#histories.set(path, history);
    return history;
  }

  /** Replays a file's first `count` changes, unless a rename has led back here during its replay. */
  #replay(path: string, count: number): History {
    const history = this.#historyOf(path);
    if (history.isReplaying) return history;
    history.isReplaying = true;
    for (const step of history.steps.slice(history.done, count)) {
      if ("edit" in step.change) this.#applyCall(path, history, step, step.change);
      else this.#applyCheckpoint(path, history, step, step.change);
      history.done++;
    }
    history.isReplaying = false;
    return history;
  }

  /** Returns the version for `content`, which was found in `place` some time after `count` changes. */
  #reach(
    path: string,
    count: number,
    content: Content,
    place: Place,
    { until, remember }: { until?: string; remember: boolean },
  ): Version {
    const { steps, matcher } = this.#replay(path, count);
    const earlier = steps.slice(0, count);
    const own = earlier.findLast((step) => step.place.owner === place.owner);
    const derive = (base: Version | undefined, link: Derivation<FileChange>["link"]) =>
      matcher.derive(content, { base, link, step: count }, remember);
    const isSame = (version?: Version) => version?.content.blob === content.blob;
    if (isSame(own?.after)) return derive(own?.after, "unseen");

    const lastWith = (among: Step[]) =>
      among.findLast(({ before, after }) => isSame(after) || isSame(before));
    const same = lastWith(earlier.filter((step) => step.place.owner === place.owner)) ?? lastWith(earlier);
    if (same) return derive(isSame(same.after) ? same.after : same.before, "related");
    const moved = own?.after ? undefined : this.#movedByHand(path, content, until);
    if (moved && remember) matcher.remember({ ...moved, step: count });
    if (moved) return derive(moved, "unseen");
    const isWhole = (step?: Step) => step?.after !== undefined && !step.after.content.isPassage;
    if (isWhole(own)) return derive(own?.after, own?.place.branch === place.branch ? "unseen" : "related");
    return derive(earlier.findLast(isWhole)?.after, "related");
  }

  /** Finds an unrecorded move's source: a missing file that its last checkpoint left with these bytes. */
  #movedByHand(path: string, { blob }: Content, until: string | undefined): Version | undefined {
    const isInTime = ({ time }: FileChange) => until === undefined || time <= until;
    for (const found of this.#evidence.changesLeaving(blob).filter(isInTime).reverse()) {
      const source = found.ledger.prefix + found.change.path;
      const isStillThere =
        existsSync(join(this.#top, source)) && new Spellings(this.#top).onDisk(source) === source;
      if (source === path || isStillThere) continue;
      const { steps } = this.#historyOf(source);
      const last = steps.findLastIndex(
        (step) => step.place.owner === found.ledger.id && isInTime(step.change),
      );
      const version = this.#replay(source, last + 1).steps[last]?.after;
      if (version?.content.blob === blob) return version;
    }
    return undefined;
  }

  /** Returns a file's stored content. `mustExist` warns of a missing blob (a push omits ignored files). */
  #stored(state: FileState, mustExist: boolean): Content | undefined {
    if (state.kind !== "file") return undefined;
    const { blob } = state;
    const text = () => {
      let found = this.#texts.get(blob);
      if (found) return found;
      const bytes = tryReadBlob(this.#home, blob);
      if (typeof bytes === "string" && !this.#unreadable.has(blob)) {
        this.#unreadable.add(blob);
        const message = `${this.#home.paths.blob(blob)} is ${bytes}, so some lines may lack their author.`;
        if (mustExist || bytes === "damaged") this.#home.warn({ code: "damage", message, hint: "doctor" });
      }
      found = typeof bytes === "string" || isBinary(bytes) ? NO_TEXT : new Text(bytes);
      const [oldest = ""] = this.#texts.keys();
      if (this.#texts.size === CACHED_TEXTS) this.#texts.delete(oldest);
      this.#texts.set(blob, found);
      return found;
    };
    return { blob, text };
  }

  /**
   * For a command that ran git and also edited a file, returns the file as git alone would have left it.
   * Returns undefined if the change is all git's, or if the agent's part is not certain.
   */
  #leftByGit({ checkpoint, change, ledger }: CheckpointedChange): Content | "absent" | undefined {
    const { git = [], command = "", unconfirmed } = checkpoint;
    if (unconfirmed || change.movedIn || GIT_COPIES.test(command) || !repositoryOf(git, change.path))
      return undefined;
    const folder = ledger.isInUse ? ledger.root : join(this.#top, ledger.prefix);
    const parts = this.#separated.get(checkpoint) ?? separate(checkpoint, () => folder, this.#gitVersions);
    this.#separated.set(checkpoint, parts);
    const { own } = parts.get(change) ?? { own: change };
    if (!own || !isCaptured(own)) return undefined;
    if (own.before.kind !== "file") return "absent";
    const isStored = own.before.blob === blobOf(change.before);
    const content = isStored
      ? this.#stored(own.before, false)
      : contentOf(this.#gitVersions.read(own.before.blob));
    return content?.text() === NO_TEXT ? undefined : content;
  }

  #applyCheckpoint(path: string, history: History, step: Step, recorded: CheckpointedChange): void {
    const { ledger, checkpoint, change, time } = recorded;
    const { matcher, done } = history;
    const stored = (state: FileState) => this.#stored(state, ledger.isInUse);
    const place = { owner: ledger.id, branch: branchOf(checkpoint, "before") };
    const found = (file: string, count: number, state: FileState) => {
      const content = stored(state);
      return content && this.#reach(file, count, content, place, { until: time, remember: true });
    };
    step.before = found(path, done, change.before);
    let base = step.before;
    const moved = renamedFrom(checkpoint, change, (state) => stored(state)?.text().lines() ?? []);
    if (moved) {
      const source = ledger.prefix + moved.path;
      const index = this.#historyOf(source).steps.findIndex(
        (each) => "change" in each.change && each.change.change === moved,
      );
      base = found(source, index, moved.before);
      if (base) matcher.remember({ ...base, step: done });
    }

    const content = stored(change.after);
    if (checkpoint.action !== "write") {
      // An undo or a redo authors nothing: a restored line gets its earlier author back.
      const restoredFrom = history.steps.slice(0, done).flatMap(({ change: earlier, before }) => {
        if (!("ledger" in earlier) || !before) return [];
        const targets =
          earlier.ledger === ledger
            ? checkpoint.targets
            : checkpoint.foreign?.flatMap(({ checkout, id }) => (checkout === earlier.ledger.id ? [id] : []));
        return targets?.includes(earlier.checkpoint.id) ? [before] : [];
      });
      step.after = content && matcher.derive(content, { base, link: "edit", step: done, restoredFrom }, true);
      matcher.noteReversal(base, step.after, done);
    } else if (mayBeFromGit(checkpoint) && !moved) {
      const leftByGit = content && this.#leftByGit(recorded);
      if (content && leftByGit) {
        const between =
          leftByGit === "absent"
            ? undefined
            : this.#reach(path, done, leftByGit, step.place, { until: time, remember: true });
        step.after = matcher.derive(
          content,
          { base: between, link: "edit", step: done, author: recorded },
          true,
        );
        return;
      }
      const isKnown = history.steps.some(({ before, after }) =>
        [before, after].some((version) => version?.content.blob === content?.blob),
      );
      step.after =
        content &&
        (isKnown
          ? this.#reach(path, done, content, step.place, { until: time, remember: true })
          : matcher.derive(content, { base, link: "related", step: done }, true));
    } else if (content) {
      // Without the earlier text, a person's lines would look new.
      const isBeforeKnown = change.before.kind !== "unknown" && base?.content.text() !== NO_TEXT;
      const isCertain =
        isBeforeKnown && !checkpoint.unconfirmed && !change.movedIn && !mayBeFromGit(checkpoint);
      const author = isCertain ? recorded : undefined;
      const isTyped = isCertain && !checkpoint.observed;
      step.after = matcher.derive(content, { base, link: "edit", step: done, author, isTyped }, true);
    }
  }

  /** Applies a transcript's edit call: to the whole file if its text is known, or else to each passage. */
  #applyCall(path: string, history: History, step: Step, called: CalledChange): void {
    const { edit, time } = called;
    const { matcher, done } = history;
    const apply = (base: Version | undefined, text: string, isPassage = false, isTyped = true) => {
      const content = contentOf(Buffer.from(text), isPassage);
      return matcher.derive(content, { base, link: "edit", step: done, author: called, isTyped }, true);
    };
    const found = (text: string) =>
      this.#reach(path, done, contentOf(Buffer.from(text)), step.place, { until: time, remember: true });
    const original = edit.original?.();
    const text = textAfter(edit, original);
    const mayOverwrite = edit.kind === "write" && (edit.existed || edit.isGuess);
    if (typeof text === "string" && (original !== undefined || !mayOverwrite)) {
      step.before = original === undefined ? undefined : found(original);
      step.after = apply(step.before, text);
    } else if (edit.kind === "write") {
      // The call may have replaced a file, and does not say which lines were there already.
      const own = history.steps.slice(0, done).findLast(({ place }) => place.owner === edit.session)?.after;
      const known = [edit.lastRead?.(), this.#committedText(path, time)].filter((each) => each !== undefined);
      const base = known.map(found)[0] ?? own;
      step.after =
        base || !edit.existed
          ? apply(base, edit.text, false, false)
          : matcher.derive(contentOf(Buffer.from(edit.text)), { link: "edit", step: done }, true);
    } else if (edit.kind === "replace")
      for (const replacement of edit.replacements) {
        const old = contentOf(Buffer.from(replacement.old), true);
        step.after = apply(
          matcher.derive(old, { link: "related", step: done }, true),
          replacement.text,
          true,
        );
      }
  }

  /** Returns a file's text in the last commit, on any branch, that changed it before `time`. */
  #committedText(path: string, time: string): string | undefined {
    const search = ["--literal-pathspecs", "rev-list", "-1", "--all", `--before=${time}`, "--", path];
    const commit = askGit(this.#top, search);
    return commit && askGit(this.#top, ["cat-file", "blob", `${commit}:${path}`]);
  }
}
