/**
 * Decides whether an undo may reverse file changes that happened during git operations.
 *
 * Undo never changes git's state, so it refuses in two cases. If git rewrote files and moved HEAD, restoring
 * the files would look like a reversal of those commits, and the next commit would record it. After a stash
 * pop, the files are the only copy of the stashed work. Other git operations only discard or record
 * uncommitted work, so undo may reverse their file changes.
 */
import { join } from "node:path";
import { shellWord } from "../../model/text.js";
import type { Checkpoint } from "../entries.js";
import { type GitState, presentState, repositoryOf } from "../git/activity.js";
import type { GitActivity, GitOperation, GitPosition } from "../git/types.js";
import { argumentsToMoveBack, argumentsToStashAgain, type GitMove, samePlace } from "../git/way-back.js";
import type { CheckpointHistory, TargetChange } from "../history.js";
import type { Checkout } from "../ledger.js";

/** A git operation that happened during a checkpoint that is being undone. */
export interface GitNotice extends Omit<GitActivity, "operations"> {
  checkpoint: number;
  operation: GitOperation;
  /** True if the operation rewrote files that undo refuses to restore. Otherwise it is informational. */
  blocks: boolean;
  /** The git command that reverses the operation from where git is now, if there is a safe one. */
  back: string | null;
}

const REWRITES_FILES: Record<GitOperation["kind"], "head" | "stash" | false> = {
  commit: false,
  branch: false,
  reset: false,
  "stash-push": false,
  switch: "head",
  pull: "head",
  merge: "head",
  rebase: "head",
  "cherry-pick": "head",
  revert: "head",
  am: "head",
  move: "head",
  "stash-pop": "stash",
  "stash-apply": "stash",
};

/** The changes of one checkpoint that lie in one repository. */
interface Part {
  checkpoint: Checkpoint;
  activity: GitActivity;
  changes: TargetChange[];
}

/** Groups changes by checkpoint and repository, oldest first. Omits groups with no git operation. */
function partsOf(changes: TargetChange[]): Part[] {
  const parts = new Map<GitActivity, Part>();
  for (const each of changes) {
    const activity = repositoryOf(each.checkpoint.git ?? [], each.change.path);
    if (!activity?.operations.length) continue;
    const part = parts.get(activity) ?? { checkpoint: each.checkpoint, activity, changes: [] };
    parts.set(activity, part);
    part.changes.push(each);
  }
  return [...parts.values()].sort((a, b) => a.checkpoint.id - b.checkpoint.id);
}

/** Returns where git was after `part` and the later parts that carried on from it without a gap. */
const endOfRun = (part: Part, parts: Part[]): GitPosition =>
  parts
    .slice(parts.indexOf(part) + 1)
    .reduce(
      (end, { activity }) => (samePlace(end, activity.before) ? activity.after : end),
      part.activity.after,
    );

async function argumentsToGoBack({ kind }: GitOperation, move: GitMove, now: GitState) {
  if (kind === "stash-push") return undefined;
  return REWRITES_FILES[kind] === "stash" ? argumentsToStashAgain(move, now) : argumentsToMoveBack(move, now);
}

/** Returns the changes that git operations make unsafe to undo, and the notices to show the user. */
export async function checkGitRules(
  checkout: Checkout,
  history: CheckpointHistory,
  changes: TargetChange[],
  force = false,
): Promise<{ blocked: Map<TargetChange, GitNotice>; notices: GitNotice[] }> {
  const blocked = new Map<TargetChange, GitNotice>();
  const notices: GitNotice[] = [];
  const all = partsOf(changes);
  for (const repository of new Set(all.map(({ activity }) => activity.repository))) {
    const parts = all.filter(({ activity }) => activity.repository === repository);
    const now = await presentState(checkout, repository);
    const moves = parts.filter(
      ({ activity: { before, after, operations } }) =>
        !samePlace(before, after) && operations.some(({ kind }) => REWRITES_FILES[kind] === "head"),
    );
    // If HEAD is back where it was before these moves, the earlier files match HEAD, and restoring them is
    // safe.
    const start = moves[0]?.activity.before;
    const cameBack =
      !start || samePlace(start, moves.at(-1)?.activity.after) || samePlace(start, now?.position);

    /**
     * Returns the changes whose undo would lose stashed work: the stash no longer exists, and this undo does
     * not also reverse the `git stash push` that took the work out of those files.
     */
    const lostWith = (part: Part, stash = "") => {
      if (now?.stashes.includes(stash)) return [];
      const push = parts.find(({ activity }) =>
        activity.operations.some(({ kind, commit }) => kind === "stash-push" && commit === stash),
      );
      if (!push) return part.changes;
      const restored = new Set(push.changes.map(({ change }) => change.path));
      const stashed = new Set(push.checkpoint.files.map(({ path }) => path));
      return part.changes.filter(({ change: { path } }) => stashed.has(path) && !restored.has(path));
    };

    const git = repository === "" ? "git" : `git -C ${shellWord(join(checkout.root, repository))}`;
    /** The oldest operation's command also reverses the later ones, so their notices repeat it. */
    const commands = new Map<string, string>();
    for (const part of parts) {
      for (const operation of part.activity.operations) {
        const rewrites = REWRITES_FILES[operation.kind];
        const moved = rewrites === "head" && moves.includes(part) && !cameBack;
        const forbidden = rewrites === "stash" ? lostWith(part, operation.commit) : moved ? part.changes : [];
        const stashGone = operation.kind === "stash-push" && !now?.stashes.includes(operation.commit ?? "");
        if (stashGone || (rewrites && forbidden.length === 0)) continue;
        const blocks = forbidden.length > 0;
        const { before, after } = part.activity;
        const move: GitMove = {
          before,
          after: endOfRun(part, parts),
          filesBy: blocks && !force ? "git" : "undo",
        };
        const group = operation.kind.startsWith("stash") ? operation.kind : move.filesBy;
        // What git did in another checkout cannot be reversed by moving this one.
        const isLocal = !history.origins.has(part.checkpoint.id);
        const back =
          commands.get(group) ?? (now && isLocal && (await argumentsToGoBack(operation, move, now)));
        if (back) commands.set(group, back);
        const notice = {
          checkpoint: history.numberOf(part.checkpoint.id),
          repository,
          before,
          after,
          operation,
          blocks,
          back: back ? `${git} ${back}` : null,
        };
        notices.push(notice);
        for (const each of forbidden) blocked.set(each, notice);
      }
    }
  }
  return { blocked, notices };
}
