/** Formats the git operations of a checkpoint for display. */

import type { GitNotice } from "../undo/git-rules.js";
import type { GitActivity, GitOperation, GitPosition } from "./types.js";

const short = (commit: string) => commit.slice(0, 7);

function position({ branch, head, unfinished }: GitPosition): string {
  const place = `${branch ?? "a detached HEAD"}${head ? ` at ${short(head)}` : ""}`;
  return unfinished ? `${place}, in a ${unfinished}` : place;
}

export const operationName = ({ kind }: GitOperation): string =>
  kind === "move" ? "move of HEAD" : kind === "branch" ? "new branch" : kind.replace("stash-", "stash ");

function movement({ repository, before, after }: Omit<GitActivity, "operations">): string {
  const from = position(before);
  const to = position(after);
  return `${repository && `${repository}: `}${from === to ? from : `${from} to ${to}`}`;
}

export function describeActivity(activity: GitActivity): string {
  const operations = activity.operations.map(operationName).join(", ");
  return `${movement(activity)}${operations && ` (${operations})`}`;
}

export function describeNotice(notice: GitNotice): string {
  const { checkpoint, operation, blocks, back } = notice;
  const what = `Checkpoint ${checkpoint} holds a git ${operationName(operation)} (${movement(notice)}).`;
  const way = back ? ` To go back in git: ${back}` : "";
  if (blocks && operation.kind.startsWith("stash"))
    return `${what} The stash is gone, so the files may be its only copy.${back ? ` To put them away again: ${back}` : ""}`;
  if (blocks)
    return `${what} Putting its files back would show as changes that reverse those commits.${way || " No single git command goes back safely from where git is now."}`;
  if (operation.kind === "stash-push") return `${what} The stash still holds those changes.`;
  if (operation.kind === "commit")
    return `${what} The commit stays: turnlog never changes git's state.${way}`;
  return `${what} git stays where it is.${way}`;
}
