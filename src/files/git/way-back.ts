/**
 * Finds the git command that reverses a checkpoint's git operations, starting from the state that git is in
 * now. There is none if the command would fail, or would also discard commits that were made since.
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../model/text.js";
import { ifPresent } from "../../storage/files.js";
import { askGit, gitFolders, worktreesOf } from "../../workspaces/git.js";
import type { GitState } from "./activity.js";
import { refStore } from "./refs.js";
import type { GitPosition } from "./types.js";

/** A movement of git that the user may want to reverse. */
export interface GitMove {
  before: GitPosition;
  after: GitPosition;
  /** `git`: git must put the files back too. `undo`: undo puts them back, so git must leave them alone. */
  filesBy: "git" | "undo";
}

/** The messages that a branch's reflog gets when an operation that stopped at a conflict is completed. */
const COMPLETIONS: Record<NonNullable<GitPosition["unfinished"]>, RegExp> = {
  rebase: /^(?:(?:rebase|pull)\b[^:]*(?:\(finish\)|finished)|am):/,
  merge: /^commit(?: \(merge\):|: Squashed commit)/,
  "cherry-pick": /^(?:commit \(cherry-pick\)|cherry-pick):/,
  revert: /^(?:commit: Revert |revert:)/,
};

export const samePlace = (a: GitPosition, b?: GitPosition): boolean =>
  a.head === b?.head && a.unfinished === b.unfinished;

const gitFile = ({ folder }: GitState, name: string) =>
  ifPresent(() => readFileSync(join(folder, name), "utf8"))?.trim();

/**
 * Returns the git command that is in progress. A cherry-pick or revert of several commits is still in
 * progress after one of them has been committed.
 */
function commandInProgress(now: GitState): string | undefined {
  if (existsSync(join(now.folder, "rebase-apply", "applying"))) return "am";
  const todo = gitFile(now, "sequencer/todo");
  return now.position.unfinished ?? (todo && (todo.startsWith("revert") ? "revert" : "cherry-pick"));
}

/**
 * Returns the arguments that abort the command in progress. Returns undefined if it is not the command that
 * the checkpoint recorded, if an abort would not move HEAD back, or if undo restores the files itself.
 */
function abortArguments(command: string, { before, after, filesBy }: GitMove, now: GitState) {
  const starts = ["rebase-merge/orig-head", "rebase-apply/orig-head", "sequencer/head"];
  const isSame =
    after.unfinished === (command === "am" ? "rebase" : command) &&
    (samePlace(after, now.position) || starts.some((name) => gitFile(now, name) === before.head));
  // After a commit by hand in a series of picks, an abort ends the series but does not go back.
  const rewinds = (gitFile(now, "sequencer/abort-safety") ?? now.position.head) === now.position.head;
  if (!isSame || !rewinds || filesBy === "undo") return undefined;
  // `merge --abort` does the same as `reset --merge`, but fails after `merge --squash`.
  return command === "merge" ? "reset --merge" : `${command} --abort`;
}

/** Whether the branch has gained nothing since `before` but the completion of the unfinished operation. */
function wasOnlyCompleted({ before, after }: GitMove, now: GitState): boolean {
  if (!after.unfinished || now.position.branch !== before.branch) return false;
  for (const { from, message } of now.shared.reflog(before.branch ? `refs/heads/${before.branch}` : "HEAD")) {
    if (!COMPLETIONS[after.unfinished].test(message)) return false;
    if (from === before.head) return true;
  }
  return false;
}

/** Whether a branch still exists, and no other worktree has it checked out. */
async function canSwitchTo(branch: string, now: GitState): Promise<boolean> {
  for (const worktree of worktreesOf(now.top)) {
    const folder = gitFolders(worktree)?.own;
    if (folder && (await refStore(folder)).read("HEAD") === `ref: refs/heads/${branch}`) return false;
  }
  return now.shared.read(`refs/heads/${branch}`) !== undefined;
}

/** Returns the arguments of the git command that takes HEAD back to `move.before`. */
export async function argumentsToMoveBack(move: GitMove, now: GitState): Promise<string | undefined> {
  const { before, after, filesBy } = move;
  const { branch, head } = now.position;
  if (before.unfinished) return undefined;
  const inProgress = commandInProgress(now);
  if (inProgress) return abortArguments(inProgress, move, now);

  const isUnmoved = branch === after.branch && samePlace(after, now.position);
  // Leaving a detached HEAD would strand any commits that were made on it since.
  const canLeave = filesBy === "git" && (isUnmoved || (branch !== null && branch === after.branch));
  if (before.branch && before.branch !== branch) {
    const isPossible =
      (canLeave || (isUnmoved && head === before.head)) && (await canSwitchTo(before.branch, now));
    return isPossible ? `switch ${shellWord(before.branch)}` : undefined;
  }
  if (!before.head || before.head === head) return undefined;
  const commit = before.head.slice(0, 12);
  if (before.branch === null) return canLeave ? `switch --detach ${commit}` : undefined;
  if (!isUnmoved && !wasOnlyCompleted(move, now)) return undefined;
  return `reset ${filesBy === "git" ? "--keep" : "--mixed"} ${commit}`;
}

/** Returns the arguments that stash a popped stash's changes again, if they are still uncommitted. */
export function argumentsToStashAgain({ after, filesBy }: GitMove, now: GitState): string | undefined {
  if (filesBy === "undo" || commandInProgress(now) || !samePlace(after, now.position)) return undefined;
  // Git refuses to stash while a file has an unresolved conflict.
  return askGit(now.top, ["ls-files", "--unmerged"]) ? undefined : "stash push --include-untracked";
}
