/** Listing checkpoints and showing what one changed. Neither waits for a lock or writes anything. */
import { TurnlogError } from "../model/errors.js";
import { importedId } from "../sessions/ids.js";
import { type CheckpointInfo, describeCheckpoint, type LineCounter } from "./describe.js";
import { findCheckpoint, readHistory } from "./history.js";
import { type Ledger, readLedger, type Site } from "./ledger.js";
import { isBinary, lineEdits, toLines } from "./line-diff.js";
import { contentOf, patchOf } from "./patch.js";
import { catchUp } from "./reverse.js";

/** Counting lines means reading and comparing files, which a listing does only for so long. */
const COUNTING_MS = 1500;

export interface CheckpointList {
  /** Newest first. */
  checkpoints: CheckpointInfo[];
  total: number;
  /** Shell commands that ran with no scan around them. */
  uncaptured: { reason: string; commands: number; lastTime: string }[];
}

function lineCounter(ledger: Ledger): LineCounter {
  const until = Date.now() + COUNTING_MS;
  return ({ before, after }) => {
    if (Date.now() > until || (before.kind !== "file" && after.kind !== "file")) return undefined;
    try {
      const [old, changed] = [contentOf(before, ledger.blobs), contentOf(after, ledger.blobs)];
      if (isBinary(old) || isBinary(changed)) return undefined;
      const edits = lineEdits(toLines(old), toLines(changed), 100);
      return {
        added: edits.reduce((sum, edit) => sum + edit.lines.length, 0),
        removed: edits.reduce((sum, edit) => sum + edit.to - edit.from, 0),
      };
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      ledger.site.home.warn({ code: "damage", message: error.message });
      return undefined;
    }
  };
}

export function listCheckpoints(
  site: Site,
  options: { session?: string; limit: number },
): Promise<CheckpointList> {
  return readLedger(site, async (ledger) => {
    await catchUp(ledger);
    const { checkpoints, undone } = readHistory(ledger);
    const chosen = checkpoints.filter(
      ({ sessions }) => options.session === undefined || sessions.includes(options.session),
    );
    const uncaptured = new Map<string, CheckpointList["uncaptured"][0]>();
    for (const record of ledger.backwards()) {
      if (record.type !== "cancel" || !record.reason) continue;
      const entry = uncaptured.get(record.reason) ?? {
        reason: record.reason,
        commands: 0,
        lastTime: record.time,
      };
      uncaptured.set(record.reason, { ...entry, commands: entry.commands + 1 });
    }
    const count = lineCounter(ledger);
    return {
      checkpoints: chosen
        .slice(0, options.limit)
        .map((each) => describeCheckpoint(ledger, each, undone.has(each.id), count)),
      total: chosen.length,
      uncaptured: [...uncaptured.values()],
    };
  });
}

/** With `current`, the patch leads from the files before the checkpoint to the files as they are now. */
export function diffCheckpoint(
  site: Site,
  id: number,
  current = false,
): Promise<{ checkpoint: CheckpointInfo; patch: Buffer }> {
  return readLedger(site, async (ledger) => {
    await catchUp(ledger);
    const history = readHistory(ledger);
    const checkpoint = findCheckpoint(history, id);
    const earliest = checkpoint.files.filter(({ path }, index, all) => all[index - 1]?.path !== path);
    const changes = current
      ? earliest.map((change) => ({ ...change, after: ledger.observe(change.path) }))
      : checkpoint.files;
    return {
      checkpoint: describeCheckpoint(ledger, checkpoint, history.undone.has(id)),
      patch: patchOf(changes, ledger.blobs),
    };
  });
}

/** The one session with checkpoints here whose id starts with `reference`, or whose own agent calls it that. */
export function sessionWithCheckpoints(
  site: Site,
  reference: string,
  sources: readonly string[],
): Promise<string | undefined> {
  const imported = sources.map((source) => importedId(source, reference));
  return readLedger(site, (ledger) => {
    const all = new Set(ledger.since(0).flatMap((record) => ("sessions" in record ? record.sessions : [])));
    const [match, another] = [...all].filter(
      (id) => imported.includes(id) || (reference !== "" && id.startsWith(reference)),
    );
    return another ? undefined : match;
  });
}
