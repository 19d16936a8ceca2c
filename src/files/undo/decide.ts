/**
 * Sorts the changes requested for an undo into three groups: changes to reverse, changes that are unsafe to
 * reverse, and changes that stay in effect for a later undo, such as skipped conflicts.
 */

import { basename } from "node:path";
import type { SecretFinder } from "../../model/text.js";
import { foldName, windowsObjection } from "../../workspaces/spelling.js";
import { foldersAbove, isCaptured, isRepository, isUncapturedRemoval } from "../entries.js";
import { presentState, repositoryOf } from "../git/activity.js";
import type { CheckpointHistory, TargetChange } from "../history.js";
import type { Ledger } from "../ledger.js";
import { isBinary } from "../line-diff.js";
import { canMakeLinks, peekState } from "../put.js";
import { checkGitRules, type GitNotice } from "./git-rules.js";
import { LiveFiles } from "./live-files.js";
import { type Conflict, type Plan, planReversal } from "./plan.js";
import { isUnder, renamesIn } from "./select.js";

export interface DecideOptions {
  force?: boolean;
  skipConflicts?: boolean;
  /** Finds the secrets to mask in conflicts and in the preview. */
  findSecrets?: SecretFinder;
}

export interface Skipped {
  path: string;
  reason: string;
  /**
   * - `in-use`: a running program or a database journal needs the file unchanged.
   * - `changed-again`: git ignores the file, and it has changed since. `force` reverses it anyway.
   * - `only-copy`: the file may be the only copy of content that was never saved.
   * - `other-checkout`: git ignores the file, and the change was made to another checkout's copy.
   *
   * Missing for other reasons, such as content that was not saved or cannot be read now.
   */
  cause?: "in-use" | "changed-again" | "only-copy" | "other-checkout";
}

export interface Decision {
  plan: Plan;
  taken: TargetChange[];
  left: Map<TargetChange, Skipped>;
  /** Conflicts that block the undo unless it is forced. */
  conflicts: Conflict[];
  /** The conflicts skipped because of `skipConflicts`. Their changes stay in effect. */
  skippedConflicts: Conflict[];
  git: GitNotice[];
}

/**
 * Returns a function that explains why a file may be the only copy of something. After `tar czf data.tgz
 * data` and `rm -rf data`, undo cannot restore an ignored `data`, so it must keep the archive. If one command
 * did both, the workspace scan has already flagged the archive. This function handles two separate commands.
 */
function onlyCopyFinder(
  ledger: Ledger,
  history: CheckpointHistory,
): (target: TargetChange) => string | undefined {
  const losses = history.checkpoints.flatMap(({ files, turn }) =>
    files.filter(isUncapturedRemoval).map(({ path, at }) => ({ path, at, turn })),
  );
  return ({ checkpoint: { observed, command, turn }, change: { before, after, at } }) => {
    if (!observed || before.kind !== "absent" || after.kind !== "file") return undefined;
    const original = losses.find(
      (loss) =>
        loss.at > at &&
        (command?.split(/[\s/"'=]+/).includes(basename(loss.path)) ||
          (loss.turn === turn && isBinary(ledger.blobs.read(after.blob)))) &&
        peekState(ledger, loss.path).kind === "absent",
    );
    return original && `it may be the only copy of ${original.path}, which was removed and not captured`;
  };
}

/**
 * Whether git ignored the file at the checkpoint, and still does. A checkpoint records this only for files
 * whose content it saved, so any other file is assumed to have been ignored then.
 */
function isIgnoredThenAndNow(ledger: Ledger, { checkpoint, change }: TargetChange): boolean {
  const wasIgnored = !isCaptured(change) || (checkpoint.ignored?.includes(change.path) ?? true);
  return wasIgnored && ledger.ignoreRules.ignores(change.path);
}

const onePerPath = <T extends { path: string }>(items: T[]): T[] => [
  ...new Map(items.map((item) => [item.path, item])).values(),
];

export const skippedBy = ({ left, plan }: Pick<Decision, "left" | "plan">): Skipped[] =>
  onePerPath([...plan.skipped, ...left.values()]);

const gitConflicts = (blocked: [TargetChange, GitNotice][]): Conflict[] =>
  onePerPath(
    blocked.map(([{ change }, { operation, checkpoint }]) => ({
      path: change.path,
      reason: `a git ${operation.kind.replace("stash-", "stash ")} rewrote it in checkpoint ${checkpoint}`,
      hunks: [],
      git: true,
    })),
  );

/** Finds changes that only look undone because a different git branch is now checked out. */
async function untouchedOnOtherBranch(ledger: Ledger, changes: TargetChange[], plan: Plan) {
  const changing = new Set(plan.changes.map(({ path }) => path));
  const branches = new Map<string, string | null | undefined>();
  const untouched = new Set<TargetChange>();
  for (const each of changes) {
    if (!plan.alreadyBack.has(each.change) || changing.has(each.change.path)) continue;
    const git = repositoryOf(each.checkpoint.git ?? [], each.change.path);
    if (!git || git.before.branch !== git.after.branch) continue;
    if (!branches.has(git.repository))
      branches.set(git.repository, (await presentState(ledger.checkout, git.repository))?.position.branch);
    if (branches.get(git.repository) !== git.after.branch) untouched.add(each);
  }
  return untouched;
}

export async function decideUndo(
  ledger: Ledger,
  history: CheckpointHistory,
  asked: TargetChange[],
  { force, skipConflicts, findSecrets }: DecideOptions,
): Promise<Decision> {
  const taken = new Set(asked);
  const left = new Map<TargetChange, Skipped>();
  const skippedConflicts: Conflict[] = [];
  const leave = (each: TargetChange, reason: string, cause?: Skipped["cause"]) => {
    taken.delete(each);
    left.set(each, { path: each.change.path, reason, cause });
  };

  const isForeign = ({ checkpoint }: TargetChange) => history.origins.has(checkpoint.id);
  const isIgnored = ({ checkpoint, change }: TargetChange) => checkpoint.ignored?.includes(change.path);
  const live = new LiveFiles(ledger, asked);
  const onlyCopy = onlyCopyFinder(ledger, history);
  const hasLinks = !asked.some(({ change }) => change.before.kind === "link") || canMakeLinks(ledger);
  for (const each of asked) {
    const objection = process.platform === "win32" && isForeign(each) && windowsObjection(each.change.path);
    if (objection || (each.change.before.kind === "link" && !hasLinks)) {
      leave(each, objection || "it was a symbolic link, which cannot be made here");
      continue;
    }
    const inUse = live.reason(each.change.path);
    const lastCopy = onlyCopy(each);
    if (inUse) leave(each, inUse, "in-use");
    else if (isForeign(each) && isIgnored(each))
      leave(
        each,
        "git ignores it, so the session's file in another checkout is not this one",
        "other-checkout",
      );
    else if (lastCopy) leave(each, lastCopy, "only-copy");
  }

  // Excluding one change can affect the others, so plan again until no more are excluded.
  const renames = renamesIn(asked);
  const gitSkipped = new Set<GitNotice>();
  for (;;) {
    for (const [to, from] of renames) {
      if (!taken.has(to) || taken.has(from)) continue;
      const reason = `it is ${from.change.path} renamed, and that name cannot be given back`;
      if (left.has(from)) leave(to, reason, "only-copy");
      else skippedConflicts.push({ path: to.change.path, reason, hunks: [] });
      taken.delete(to);
    }
    const changes = [...taken];
    const plan = await planReversal(ledger, changes, live, findSecrets);

    // Ignored files that changed again are probably a program's log or cache, which a scan happened to see.
    const drifting = changes.filter(
      ({ checkpoint, change }) =>
        !force &&
        checkpoint.observed &&
        plan.changedSince.has(change) &&
        isIgnoredThenAndNow(ledger, { checkpoint, change }),
    );
    const driftingPaths = new Set(drifting.map(({ change }) => change.path));
    for (const each of changes)
      if (each.checkpoint.observed && driftingPaths.has(each.change.path))
        leave(each, "git ignores it, and it has changed again", "changed-again");
    if (taken.size < changes.length) continue;

    plan.conflicts.push(...live.uncheckedAmong(plan.changes));
    const git = await checkGitRules(ledger.checkout, history, changes, force);
    const affected = new Set([...plan.changes, ...plan.conflicts].map(({ path }) => foldName(path)));
    const blocked = [...git.blocked].filter(([{ change }]) => affected.has(foldName(change.path)));
    const blockedPaths = new Set(blocked.map(([{ change }]) => change.path));
    const blocking = new Set(blocked.map(([, notice]) => notice.checkpoint));
    const notices = git.notices.filter(({ blocks, checkpoint }) => !blocks || blocking.has(checkpoint));
    if (skipConflicts && blocked.length > 0) {
      skippedConflicts.push(...gitConflicts(blocked));
      for (const notice of notices) if (notice.blocks) gitSkipped.add(notice);
      for (const each of git.blocked.keys()) taken.delete(each);
      continue;
    }
    if (skipConflicts && plan.conflicts.length > 0) {
      skippedConflicts.push(...plan.conflicts);
      const paths = plan.conflicts.map(({ path }) => path);
      // A moved repository cannot be partly moved back, so a conflict on one skips every change.
      const around = plan.conflicts.some(({ path }) => isRepository(path)) ? [""] : paths;
      for (const each of changes) if (isUnder(each.change.path, around)) taken.delete(each);
      if (taken.size < changes.length) continue;
    }

    const unreachable = new Map(plan.skipped.map((skipped) => [skipped.path, skipped.reason]));
    for (const each of changes) {
      const reason = unreachable.get(each.change.path);
      if (reason && isCaptured(each.change) && !each.change.movedIn) leave(each, reason);
    }
    const local = changes.filter((each) => !isForeign(each));
    if (!force) for (const each of await untouchedOnOtherBranch(ledger, local, plan)) taken.delete(each);
    // A created folder stays until the last change inside it has been undone.
    const occupied = new Set(
      asked.flatMap((each) => (taken.has(each) || left.has(each) ? [] : foldersAbove(each.change.path))),
    );
    for (const each of changes)
      if (each.change.before.kind === "absent" && occupied.has(each.change.path)) taken.delete(each);

    return {
      plan,
      taken: [...taken],
      left,
      conflicts: [...gitConflicts(blocked), ...plan.conflicts.filter(({ path }) => !blockedPaths.has(path))],
      skippedConflicts: onePerPath(skippedConflicts),
      git: [...gitSkipped, ...notices],
    };
  }
}
