/** Undo, redo, revert, restore and rewind are one operation: select, decide, check the whole plan, then apply it under the journal. */
import { turnNumber } from "../../model/turns.js";
import { joinChanges } from "../attribution.js";
import { settleCaptures } from "../capture.js";
import { type CheckpointInfo, describeCheckpoint, describeFiles, type FileInfo } from "../describe.js";
import { type Action, type Checkpoint, isCaptured, type PartialTarget } from "../entries.js";
import { CheckpointHistory, type TargetChange } from "../history.js";
import { perform, recover, type TranscriptCommit } from "../journal.js";
import { type Checkout, changeLedger, type Ledger, readLedger } from "../ledger.js";
import { lineCounter } from "../line-counts.js";
import { patchOf } from "../patch.js";
import { type DecideOptions, type Decision, decideUndo, type Skipped, skippedBy } from "./decide.js";
import type { GitNotice } from "./git-rules.js";
import type { Conflict } from "./plan.js";
import { type ReversalRequest, type Selection, selections } from "./select.js";

export interface Reversal {
  action: Action;
  /**
   * - `done`; `dry-run`, if it would have been.
   * - `nothing`: there was nothing to take back or, with `targets`, no file would change. They still stand.
   * - `conflict` and `unconfirmed`: refused, and no file was changed. `force` goes past both.
   */
  outcome: "done" | "dry-run" | "nothing" | "conflict" | "unconfirmed";
  /** The new checkpoint, which holds the files as they were just before. */
  id: number | null;
  /** The checkpoints that are taken back. */
  targets: CheckpointInfo[];
  /** `merged` where edits made since are kept. */
  files: (FileInfo & { merged: boolean })[];
  folders: FileInfo[];
  conflicts: Conflict[];
  /** The conflicts that `skipConflicts` went around. Those changes still stand. */
  skippedConflicts: Conflict[];
  /** What was changed but cannot be taken back, or was left because taking it back is not safe. */
  skipped: Skipped[];
  /** What git did during the targets: what it still holds, and what blocks the reversal. */
  git: GitNotice[];
  /** When a turn is undone: a later turn, which had nothing to take back in this workspace. */
  newerTurn: { sessionId: string; number: number | null; prompt: string | null } | null;
  /** When a named session has no checkpoint here: the workspaces where it has some. */
  elsewhere: string[];
  /** What would change, for a dry run or an unconfirmed checkpoint. It is for showing: bytes that are not UTF-8 are replaced. */
  patch: string | null;
}

export interface ReversalOptions extends DecideOptions {
  dryRun?: boolean;
  /** Counts each file's lines, in place of the patch. */
  stat?: boolean;
  /** A change to a transcript that must happen if, and only if, the files are taken back. */
  commit?: TranscriptCommit;
}

/** Brings the ledger up to date with what has happened to files: interrupted work, and tools that never reported back. */
export async function catchUp(ledger: Ledger): Promise<void> {
  await recover(ledger);
  await settleCaptures(ledger);
}

/** Whether all that it holds is a running program's doing, such as a dev server's log. */
const isBackgroundOnly = ({ taken, left, skippedConflicts }: Decision) =>
  taken.length + skippedConflicts.length === 0 &&
  left.size > 0 &&
  [...left.values()].every(({ cause }) => cause === "in-use" || cause === "changed-again");

/** The first selection that has something to take back. Those before it count as left alone. */
async function choose(
  ledger: Ledger,
  history: CheckpointHistory,
  request: ReversalRequest,
  options: DecideOptions,
): Promise<Selection & Decision & { passed: Checkpoint[] }> {
  const passed: Checkpoint[] = [];
  const passedLeft = new Map<TargetChange, Skipped>();
  for (const selection of selections(history, request)) {
    const decision = await decideUndo(ledger, history, selection.changes, options);
    if (request.action !== "undo" || request.paths || !isBackgroundOnly(decision))
      return { ...selection, ...decision, left: new Map([...passedLeft, ...decision.left]), passed };
    passed.push(...selection.targets);
    for (const [change, skipped] of decision.left) passedLeft.set(change, skipped);
  }
  const empty = await decideUndo(ledger, history, [], options);
  return { action: "undo", targets: [], changes: [], ...empty, left: passedLeft, passed };
}

function outcomeOf(chosen: Selection & Decision, { force, dryRun }: ReversalOptions): Reversal["outcome"] {
  const { targets, changes, taken, left, plan, conflicts, skippedConflicts } = chosen;
  if (targets.length === 0 || isBackgroundOnly(chosen)) return "nothing";
  if (conflicts.length > 0 && !force) return "conflict";
  if (plan.changes.length === 0 && skippedConflicts.length > 0) return "conflict";
  if (plan.changes.length === 0 && !force) {
    // Writes that cancel out, or were never captured, are used up. Nothing could ever come of them.
    const possible = changes.filter((each) => !left.has(each) && !each.change.movedIn);
    const net = joinChanges(possible.map(({ change }) => change).filter(isCaptured));
    if (net.some(({ before, after }) => before.kind !== "absent" || after.kind !== "folder"))
      return "nothing";
  }
  if (!force && taken.some(({ checkpoint }) => checkpoint.unconfirmed)) return "unconfirmed";
  return dryRun ? "dry-run" : "done";
}

/** What the ledger must say of each target that is not simply taken back whole. */
function partialTargets(targets: Checkpoint[], { taken, left }: Decision): PartialTarget[] {
  const pathsIn = (changes: Iterable<TargetChange>, target: Checkpoint) => [
    ...new Set(
      [...changes].flatMap(({ checkpoint, change }) => (checkpoint === target ? [change.path] : [])),
    ),
  ];
  return targets.flatMap((target) => {
    const alone = pathsIn(left.keys(), target);
    const covered = new Set([...pathsIn(taken, target), ...alone]);
    const whole = target.files.every(({ path }) => covered.has(path));
    if (whole && alone.length === 0) return [];
    return [
      { id: target.id, only: whole ? undefined : [...covered], left: alone.length > 0 ? alone : undefined },
    ];
  });
}

/** A hooked agent's prompts are in the ledger, whether or not their turns wrote anything. */
function newerTurnIn(ledger: Ledger, request: ReversalRequest, targets: Checkpoint[]): Reversal["newerTurn"] {
  const [newest] = targets;
  if (request.action !== "undo" || !request.turn || !newest) return null;
  const prompt = ledger
    .since(newest.ends ?? newest.seq)
    .findLast((record) => record.type === "turn" && record.session === (request.session ?? record.session));
  if (prompt?.type !== "turn" || prompt.turn === newest.turn) return null;
  return { sessionId: prompt.session, number: turnNumber(prompt.turn), prompt: prompt.prompt || null };
}

export function undoCheckpoints(
  checkout: Checkout,
  request: ReversalRequest,
  options: ReversalOptions,
): Promise<Reversal> {
  return (options.dryRun ? readLedger : changeLedger)(checkout, async (ledger) => {
    await catchUp(ledger);
    const chosen = await choose(ledger, new CheckpointHistory(ledger), request, options);
    const { action, plan, taken, left, passed } = chosen;
    const outcome = outcomeOf(chosen, options);
    const involved = new Set([...taken, ...left.keys()].map(({ checkpoint }) => checkpoint));
    const some = chosen.targets.filter((target) => involved.has(target) || target.files.length === 0);
    const targets = outcome === "done" || outcome === "dry-run" ? some : chosen.targets;

    const previews = outcome === "dry-run" || outcome === "unconfirmed";
    const patch =
      previews && !options.stat ? patchOf(plan.changes, ledger.blobs, options.findSecrets).toString() : null;
    const { files, folders } = describeFiles(plan.changes, options.stat ? lineCounter(ledger) : undefined);

    // A refusal commits nothing, so a tool that is still running keeps its capture.
    let id: number | null = null;
    if (outcome === "done") {
      const all = [...passed, ...targets];
      const partial = partialTargets(all, chosen);
      const operation = {
        action,
        targets: all.map((target) => target.id),
        partial: partial.length > 0 ? partial : undefined,
        sessions: [...new Set(targets.flatMap((target) => target.sessions))],
        tool: request.action === "rewind" ? "rewind" : action,
        files: plan.changes,
      };
      ({ id } = await perform(ledger, operation, options.commit));
    } else if (outcome === "nothing" && !options.dryRun) options.commit?.append();

    const history = new CheckpointHistory(ledger);
    const nothingClean = outcome === "conflict" && chosen.conflicts.length === 0;
    return {
      action,
      outcome,
      id,
      targets: targets.map((target) => describeCheckpoint(ledger, target, history)),
      files: files.map((file) => ({ ...file, merged: plan.merged.has(file.path) })),
      folders,
      conflicts: nothingClean ? chosen.skippedConflicts : chosen.conflicts,
      skippedConflicts: nothingClean ? [] : chosen.skippedConflicts,
      skipped: skippedBy(chosen),
      git: chosen.git,
      newerTurn: newerTurnIn(ledger, request, targets),
      elsewhere: [],
      patch,
    };
  });
}

declare module "../../model/errors.js" {
  interface ErrorDetails {
    conflict: Reversal;
    needs_confirmation: Reversal;
  }
}
