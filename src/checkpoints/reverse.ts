/** Undo, redo, revert and restore are one operation: plan each file, check the whole plan, then apply it under the journal. */
import { settleCaptures } from "./capture.js";
import { type CheckpointInfo, describeCheckpoint, describeFiles, type FileInfo } from "./describe.js";
import type { Action } from "./entries.js";
import { type Request, readHistory, selectTargets } from "./history.js";
import { perform, recover } from "./journal.js";
import { changeLedger, type Ledger, readLedger, type Site } from "./ledger.js";
import { patchOf } from "./patch.js";
import { type Conflict, planReversal } from "./plan.js";

export interface Reversal {
  action: Action;
  /**
   * - `done`; `dry-run`, if it would have been; `nothing`, if there was nothing to take back.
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
  /** What was changed but cannot be taken back. */
  skipped: { path: string; reason: string }[];
  /** What would change, for a dry run or an unconfirmed checkpoint. It is for showing: bytes that are not UTF-8 are replaced. */
  patch: string | null;
}

/** Brings the ledger up to date with what has happened to files: interrupted work, and tools that never reported back. */
export async function catchUp(ledger: Ledger): Promise<void> {
  await recover(ledger);
  await settleCaptures(ledger);
}

export function reverse(
  site: Site,
  request: Request,
  options: { dryRun?: boolean; force?: boolean },
): Promise<Reversal> {
  return (options.dryRun ? readLedger : changeLedger)(site, async (ledger) => {
    await catchUp(ledger);
    const history = readHistory(ledger);
    const { action, targets } = selectTargets(history, request);
    const plan = await planReversal(
      ledger,
      targets.flatMap((target) => target.files),
    );

    let outcome: Reversal["outcome"] = options.dryRun ? "dry-run" : "done";
    if (!options.force && targets.some((target) => target.unconfirmed)) outcome = "unconfirmed";
    if (!options.force && plan.conflicts.length > 0) outcome = "conflict";
    if (targets.length === 0) outcome = "nothing";
    const patch =
      outcome === "dry-run" || outcome === "unconfirmed"
        ? patchOf(plan.changes, ledger.blobs).toString()
        : null;

    // A refusal commits nothing, so a tool that is still running keeps its capture.
    let id: number | null = null;
    if (outcome === "done") {
      const sessions = [...new Set(targets.flatMap((target) => target.sessions))];
      const deed = {
        action,
        targets: targets.map((target) => target.id),
        sessions,
        tool: action,
        files: plan.changes,
      };
      ({ id } = await perform(ledger, deed));
    }
    const { files, folders } = describeFiles(plan.changes);
    return {
      action,
      outcome,
      id,
      targets: targets.map((target) => describeCheckpoint(ledger, target, outcome === "done")),
      files: files.map((file) => ({ ...file, merged: plan.merged.has(file.path) })),
      folders,
      conflicts: plan.conflicts,
      skipped: plan.skipped,
      patch,
    };
  });
}
