/** The git state that is recorded with checkpoints. */

export interface GitPosition {
  /** Null when HEAD is detached. */
  branch: string | null;
  /** HEAD's commit id. Null on a branch that has no commit yet. */
  head: string | null;
  /** The operation that is waiting for conflicts to be resolved, or for its commit. */
  unfinished?: "merge" | "rebase" | "cherry-pick" | "revert";
}

export interface GitOperation {
  /**
   * `branch` changed the branch but not the commit. `move` is a change of HEAD that the reflog does not
   * explain. `stash-pop` means that a stash disappeared, so it may have been dropped.
   */
  kind:
    | "commit"
    | "branch"
    | "reset"
    | "switch"
    | "pull"
    | "merge"
    | "rebase"
    | "cherry-pick"
    | "revert"
    | "am"
    | "move"
    | "stash-push"
    | "stash-pop"
    | "stash-apply";
  /** The commit at HEAD after the operation or, for a stash operation, the stash's commit. */
  commit?: string;
}

/** The git operations in one repository during one checkpoint. */
export interface GitActivity {
  /** The repository's folder, relative to the workspace root. Empty for the workspace's own one. */
  repository: string;
  before: GitPosition;
  after: GitPosition;
  operations: GitOperation[];
}

/** A snapshot of one repository, taken before a tool runs. */
export interface GitMark {
  repository: string;
  position: GitPosition;
  /** The time and checksum of the newest entry of HEAD's reflog. */
  logged?: { time: number; checksum: number };
  /** The stashes' commit ids, newest first. */
  stashes: string[];
}

export interface ReflogEntry {
  from: string;
  to: string;
  /** Unix time, in seconds. */
  time: number;
  message: string;
}

/** Reads references from either of git's storage formats: one file each, or reftables. */
export interface RefStore {
  /** Returns an object id, or `ref: NAME` for a symbolic reference. */
  read(name: string): string | undefined;
  /** Returns a reference's reflog entries, newest first. */
  reflog(name: string): Iterable<ReflogEntry>;
}
