/** Collects sessions' file changes from their checkpoints or, where there are none, their transcripts. */

import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { familyOf } from "../../catalog/find-session.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { type Change, type Checkpoint, type LedgerRecord, sessionsOf } from "../../files/entries.js";
import { CheckpointHistory } from "../../files/history.js";
import { type Checkout, type Ledger, readLedger } from "../../files/ledger.js";
import { checkoutOf } from "../../files/scope.js";
import { catchUp } from "../../files/undo/undo.js";
import type { Summary } from "../../model/summary.js";
import { BlobBatch } from "../../storage/blobs.js";
import { readRegistry } from "../../workspaces/registry.js";
import { listSessions } from "../list.js";
import { locateRecords } from "./ledger-search.js";
import { type CalledEdit, isOutside, transcriptEdits } from "./transcript-edits.js";

/** A checkpoint's change to one path. */
export interface AgentWrite {
  checkpoint: Checkpoint;
  change: Change;
  undone: boolean;
}

export interface Work {
  root: string | null;
  writes: AgentWrite[];
  /** Edits read from transcripts, oldest first. */
  edits: CalledEdit[];
  /** The sessions that were examined, except any that are not in the store. */
  sessions: Summary[];
  /** Whether hooks or the library recorded any of the work, so that it is not only from transcripts. */
  watched: boolean;
  /** Other workspaces where the session has checkpoints. */
  elsewhere: string[];
  blobs: BlobBatch;
}

const recordsOf = (checkout: Checkout, session: string) =>
  locateRecords(checkout, session).flatMap(({ record }) =>
    sessionsOf(record).includes(session) ? [record] : [],
  );

const hasCheckpoints = (records: LedgerRecord[]) => records.some(({ type }) => type === "checkpoint");

/** Lists the writes in `records`, which must be oldest first and include every undo of those writes. */
function writesIn(records: LedgerRecord[]): AgentWrite[] {
  const history = new CheckpointHistory({ backwards: () => records.toReversed() });
  return history.checkpoints
    .filter(({ action }) => action === "write")
    .reverse()
    .flatMap((checkpoint) =>
      checkpoint.files.map((change) => ({
        checkpoint,
        change,
        undone: history.standing(checkpoint.id, change.path) === "undone",
      })),
    );
}

/** Returns the changes not undone. An undone first write stays as a no-op, to keep the starting content. */
export function standingChanges(writes: AgentWrite[]): Change[] {
  const started = new Set<string>();
  const live = new Set(writes.flatMap((each) => (each.undone ? [] : [each.change.path])));
  return writes.flatMap(({ change, undone }) => {
    const isFirst = !started.has(change.path);
    started.add(change.path);
    if (!undone) return [change];
    return isFirst && live.has(change.path) ? [{ ...change, after: change.before }] : [];
  });
}

/** Returns a session's id, then its parent's, and so on up to the root session. */
export function withAncestors(session: string, parents: Map<string, string | null>): string[] {
  const ids = new Set([session]);
  for (const id of ids) ids.add(parents.get(id) ?? id);
  return [...ids];
}

/** Returns the transcript edits that sessions made before checkpoints began to record them, if ever. */
function editsBefore(
  context: StoreContext,
  sessions: Summary[],
  records: LedgerRecord[],
  root: string | null,
) {
  const firstSeen = new Map<string, string>();
  const captured = new Set<string>();
  const calls = new Set<string>();
  for (const record of records) {
    for (const id of sessionsOf(record)) {
      if (!firstSeen.has(id)) firstSeen.set(id, record.time);
      if (record.type !== "turn") captured.add(id);
    }
    if ("callId" in record) calls.add(`${record.sessions.at(-1)} ${record.callId}`);
  }
  const parents = new Map(sessions.map(({ id, parentId }) => [id, parentId]));
  // A resumed or copied session repeats the calls of its original.
  const holders = new Map<string, string>();
  return sessions
    .flatMap((session) => {
      const watched = withAncestors(session.id, parents).findLast((id) => captured.has(id));
      if (watched && session.source === "turnlog") return [];
      return transcriptEdits(context.home, session, root, watched && firstSeen.get(watched));
    })
    .filter(({ session, callId, time }) => {
      const holder = holders.get(`${time} ${callId}`) ?? session;
      holders.set(`${time} ${callId}`, holder);
      return holder === session && !calls.has(`${session} ${callId}`);
    })
    .sort((a, b) => (a.time < b.time ? -1 : a.time > b.time ? 1 : 0));
}

/** Returns provisional checkpoints for the tool calls that have not reported their end. */
async function pendingIn(ledger: Ledger): Promise<LedgerRecord[]> {
  const last = ledger.nextSeq - 1;
  await catchUp(ledger);
  return ledger.since(last);
}

/**
 * Collects the work of a session and its descendants, preferring the workspace at `here`, then the session's
 * own. With `quick`, other workspaces are skipped, and so are the changes of running tools.
 */
export async function workOfSession(
  context: StoreContext,
  id: string,
  here: string,
  quick = false,
): Promise<Work> {
  const { home } = context;
  const sessions = await familyOf(context, id);
  const workdir = sessions[0]?.workdir ?? null;
  const own = workdir && isAbsolute(workdir) && existsSync(workdir) ? context.rootOf(workdir) : workdir;
  const registered = [...readRegistry(home).paths.values()];
  const roots = [...new Set([here, own ?? here, ...(quick ? [] : registered)])];
  const found: { checkout: Checkout; records: LedgerRecord[] }[] = [];
  for (const root of roots.filter((each) => registered.includes(each))) {
    const checkout = await checkoutOf({ context, root });
    found.push({ checkout, records: recordsOf(checkout, id) });
  }
  const written = found.filter(({ records }) => hasCheckpoints(records));
  const chosen = written[0] ?? found.find(({ records }) => records.length > 0);
  const work = (records: LedgerRecord[], root: string | null, blobs: BlobBatch): Work => ({
    root,
    writes: writesIn(records),
    edits: editsBefore(context, sessions, records, root),
    sessions,
    watched: records.length > 0,
    elsewhere: written.slice(1).map(({ checkout }) => checkout.root),
    blobs,
  });
  if (!chosen) return work([], own, new BlobBatch(home));
  return readLedger(chosen.checkout, async (ledger) => {
    const isRunning = !quick && ledger.open("begin").some((capture) => capture.sessions.includes(id));
    const pending = isRunning ? await pendingIn(ledger) : [];
    const records = [...chosen.records, ...pending.filter((record) => sessionsOf(record).includes(id))];
    return work(records, chosen.checkout.root, ledger.blobs);
  });
}

/** Collects the work of every agent in a workspace since the ISO time `since`. */
export async function workInWorkspace(context: StoreContext, root: string, since: string): Promise<Work> {
  const all = { project: root, archived: "both", roots: false, limit: Number.MAX_SAFE_INTEGER } as const;
  const sessions = (await listSessions(context, { ...all, sort: "created" })).sessions.reverse();
  return readLedger(await checkoutOf({ context, root }), async (ledger) => {
    await catchUp(ledger);
    const records: LedgerRecord[] = [];
    for (const record of ledger.backwards()) {
      if (record.time < since) break;
      records.push(record);
    }
    records.reverse();
    const recent = sessions.filter(({ updatedAt }) => updatedAt >= since);
    const edits = editsBefore(context, recent, records, root).filter(({ path }) => !isOutside(path));
    return {
      root,
      writes: writesIn(records),
      edits,
      sessions,
      watched: true,
      elsewhere: [],
      blobs: ledger.blobs,
    };
  });
}
