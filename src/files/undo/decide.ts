/**
 * Sorts the changes that a reversal was asked for into three: those that it takes back, those that it
 * leaves because taking them back is not safe, and those that the user chose to keep standing for now.
 */

import { basename } from "node:path";
import type { SecretFinder } from "../../model/text.js";
import { foldersAbove, isCaptured, isRepository, isUncapturedRemoval } from "../entries.js";
import { presentState, repositoryOf } from "../git/activity.js";
import type { CheckpointHistory, TargetChange } from "../history.js";
import { isIgnoredFile } from "../ignore-rules.js";
import type { Ledger } from "../ledger.js";
import { isBinary } from "../line-diff.js";
import { glance } from "../put.js";
import { type GitNotice, judgeGit } from "./git-rules.js";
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
   * - `in-use`: a running program or a database journal needs it as it is.
   * - `changed-again`: it is ignored by git, and has changed since. `force` takes it back.
   * - `only-copy`: it may be all that is left of something that was not captured.
   *
   * Missing for what was not captured, or cannot be read now.
   */
  cause?: "in-use" | "changed-again" | "only-copy";
}

export interface Decision {
  plan: Plan;
  taken: TargetChange[];
  left: Map<TargetChange, Skipped>;
  /** They refuse the reversal unless it is forced. */
  conflicts: Conflict[];
  /** The conflicts that `skipConflicts` went around. Their changes still stand. */
  skippedConflicts: Conflict[];
  git: GitNotice[];
}

// `tar czf data.tgz data` and then `rm -rf data`, where `data` is ignored: undo cannot bring the folder
// back, so it must not remove the archive. A scan marks this when one command does both. This finds it
// when they are two.

/** Gives a function that says why a file may be the only copy of something, if it may. */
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
        glance(ledger, loss.path).kind === "absent",
    );
    return original && `it may be the only copy of ${original.path}, which was removed and not captured`;
  };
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

/** On another branch, a file that is as it was before the checkpoint says nothing about the branch it was changed on. */
async function untouchedOnOtherBranch(ledger: Ledger, changes: TargetChange[], plan: Plan) {
  const changing = new Set(plan.changes.map(({ path }) => path));
  const branches = new Map<string, string | null | undefined>();
  const untouched = new Set<TargetChange>();
  for (const each of changes.filter(
    ({ change }) => plan.alreadyBack.has(change) && !changing.has(change.path),
  )) {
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

  const live = new LiveFiles(
    ledger,
    asked.map(({ change }) => change),
  );
  const onlyCopy = onlyCopyFinder(ledger, history);
  for (const each of asked) {
    const inUse = live.reason(each.change.path);
    const lastCopy = onlyCopy(each);
    if (inUse) leave(each, inUse, "in-use");
    else if (lastCopy) leave(each, lastCopy, "only-copy");
  }

  // Setting one change aside can alter what happens to the others, so the plan is made again until it holds.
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
    const plan = await planReversal(
      ledger,
      changes.map(({ change }) => change),
      live,
      findSecrets,
    );

    // A program's log or cache, which a scan happened to see change.
    const drifting = changes.filter(
      ({ checkpoint, change }) =>
        !force &&
        checkpoint.observed &&
        plan.changedSince.has(change) &&
        isIgnoredFile(ledger.checkout.root, change.path),
    );
    const driftingPaths = new Set(drifting.map(({ change }) => change.path));
    for (const each of changes)
      if (each.checkpoint.observed && driftingPaths.has(each.change.path))
        leave(each, "git ignores it, and it has changed again", "changed-again");
    if (taken.size < changes.length) continue;

    const git = await judgeGit(ledger.checkout, changes);
    const affected = new Set([...plan.changes, ...plan.conflicts].map(({ path }) => path));
    const blocked = [...git.blocked].filter(([{ change }]) => affected.has(change.path));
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
      // Neither half of a repository's move can go back alone.
      const around = plan.conflicts.some(({ path }) => isRepository(path)) ? [""] : paths;
      for (const each of changes) if (isUnder(each.change.path, around)) taken.delete(each);
      if (taken.size < changes.length) continue;
    }

    const unreachable = new Map(plan.skipped.map((skipped) => [skipped.path, skipped.reason]));
    for (const each of changes) {
      const reason = unreachable.get(each.change.path);
      if (reason && isCaptured(each.change) && !each.change.movedIn) leave(each, reason);
    }
    if (!force) for (const each of await untouchedOnOtherBranch(ledger, changes, plan)) taken.delete(each);
    // A folder stands until the last change within it has been taken back.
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
