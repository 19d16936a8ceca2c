/** What a ledger records about git. */

export interface GitPosition {
  /** Null when HEAD is detached. */
  branch: string | null;
  /** The commit. Null on a branch that has none yet. */
  head: string | null;
  /** The operation that is waiting for conflicts to be resolved, or for its commit. */
  unfinished?: "merge" | "rebase" | "cherry-pick" | "revert";
}

export interface GitOperation {
  /**
   * `branch` changed the branch but not the commit. `move` is a change of HEAD that the reflog does not
   * explain. `stash-pop` is any stash that went, so it may have been a drop.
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
  /** Where it left HEAD or, for the stash, the stash's commit. */
  commit?: string;
}

/** One repository during one checkpoint. */
export interface GitActivity {
  /** Its folder, from the workspace's root. Empty for the repository that the workspace itself is in. */
  repository: string;
  before: GitPosition;
  after: GitPosition;
  operations: GitOperation[];
}

/** One repository before a tool runs. */
export interface GitMark {
  repository: string;
  position: GitPosition;
  /** The newest entry of HEAD's reflog. */
  logged?: { time: number; checksum: number };
  /** Newest first. */
  stashes: string[];
}

export interface ReflogEntry {
  from: string;
  to: string;
  /** In seconds. */
  time: number;
  message: string;
}

/** git has two ways to store references: a file for each, and reftables. */
export interface RefStore {
  /** An object id, or `ref: NAME` for a symbolic reference. */
  read(name: string): string | undefined;
  /** Newest first. */
  reflog(name: string): Iterable<ReflogEntry>;
}
