/** Listing checkpoints and showing what one changed. Neither waits for a lock or writes anything. */
import type { SecretFinder } from "../model/text.js";
import { type CheckpointInfo, describeCheckpoint } from "./describe.js";
import { mayBelongTo } from "./entries.js";
import { CheckpointHistory } from "./history.js";
import { type Checkout, readLedger } from "./ledger.js";
import { lineCounter } from "./line-counts.js";
import { patchOf } from "./patch.js";
import { isUnder } from "./undo/select.js";
import { catchUp } from "./undo/undo.js";

/** The time that a listing may spend on counting lines, which means reading and comparing files. */
const COUNTING_MS = 1500;

export interface CheckpointList {
  /** Newest first. */
  checkpoints: CheckpointInfo[];
  total: number;
  /** Shell commands that have no checkpoint because the workspace was not scanned, grouped by reason. */
  uncaptured: { reason: string; commands: number; lastTime: string }[];
}

export interface CheckpointFilter {
  session?: string;
  /** Relative to the workspace root. */
  paths?: string[];
  since?: Date;
  limit: number;
}

export function listCheckpoints(checkout: Checkout, filter: CheckpointFilter): Promise<CheckpointList> {
  const { session, paths, limit } = filter;
  const since = filter.since?.toISOString() ?? "";
  return readLedger(checkout, async (ledger) => {
    await catchUp(ledger);
    const history = new CheckpointHistory(ledger);
    const chosen = history.checkpoints.filter(
      (checkpoint) =>
        checkpoint.time >= since &&
        (session === undefined || mayBelongTo(checkpoint, session)) &&
        (paths === undefined || checkpoint.files.some(({ path }) => isUnder(path, paths))),
    );
    const uncaptured = new Map<string, CheckpointList["uncaptured"][0]>();
    for (const record of ledger.backwards()) {
      if (record.type !== "cancel" || !record.reason || record.time < since) continue;
      const { reason, time } = record;
      const entry = uncaptured.get(reason) ?? { reason, commands: 0, lastTime: time };
      uncaptured.set(reason, { ...entry, commands: entry.commands + 1 });
    }
    const count = lineCounter(ledger, COUNTING_MS);
    return {
      checkpoints: chosen.slice(0, limit).map((each) => describeCheckpoint(ledger, each, history, count)),
      total: chosen.length,
      uncaptured: [...uncaptured.values()],
    };
  });
}

export function showCheckpoint(checkout: Checkout, id: number): Promise<CheckpointInfo> {
  return readLedger(checkout, async (ledger) => {
    await catchUp(ledger);
    const history = new CheckpointHistory(ledger);
    return describeCheckpoint(ledger, history.find(id), history, lineCounter(ledger));
  });
}

/** Returns a checkpoint's patch. With `current`, it leads from the old files to the present ones. */
export function diffCheckpoint(
  checkout: Checkout,
  id: number,
  current = false,
  find?: SecretFinder,
): Promise<{ checkpoint: CheckpointInfo; patch: Buffer }> {
  return readLedger(checkout, async (ledger) => {
    await catchUp(ledger);
    const history = new CheckpointHistory(ledger);
    const checkpoint = history.find(id);
    const earliest = checkpoint.files.filter(({ path }, index, all) => all[index - 1]?.path !== path);
    const changes = current
      ? earliest.map((change) => ({ ...change, after: ledger.observe(change.path) }))
      : checkpoint.files;
    return {
      checkpoint: describeCheckpoint(ledger, checkpoint, history),
      patch: patchOf(changes, ledger.blobs, find),
    };
  });
}
