/** All that a session, some turns or a range of checkpoints changed, as one patch. Nothing is locked or written. */

import { posix } from "node:path";
import type { StoreContext } from "../catalog/store-context.js";
import { History } from "../checkpoints/history.js";
import { readLedger, type Site } from "../checkpoints/ledger.js";
import { catchUp } from "../checkpoints/reverse.js";
import { checkedPaths, ledgerPaths, sessionInScope, type WorkspaceScope } from "../checkpoints/scope.js";
import { isUnder } from "../checkpoints/select.js";
import { checkDate, TurnlogError } from "../model/errors.js";
import { plural } from "../model/text.js";
import { finderIfMasking, type MaskOptions } from "../redaction/masker.js";
import type { SecretFinder } from "../redaction/secrets.js";
import { type ChangedFile, joinPatches, type Patched, partialPatch, wholePatch } from "./changed-files.js";
import { standingChanges, type Work, type Write, workInWorkspace, workOfSession } from "./find-work.js";
import { netChanges } from "./net.js";
import { checkedRange, type Range } from "./range.js";
import { replayEdits } from "./replay-edits.js";
import { below } from "./transcript-edits.js";
import { TurnFinder, type TurnOfWork } from "./turn-finder.js";

export interface ChangesOptions extends MaskOptions {
  /** This session and its descendants. Without it, every agent in this workspace. */
  session?: string;
  /** Only these turns of the session. */
  turns?: Range;
  /** Only these files or folders. */
  paths?: string[];
  since?: Date;
  until?: Date;
  /** A folder in the workspace, in place of the present one. */
  project?: string;
  /** Count each file's lines, and give no patches. */
  stat?: boolean;
  /** Also give what each turn changed. */
  byTurn?: boolean;
}

export interface TurnChanges extends TurnOfWork {
  /** Of its first change. */
  time: string;
  /** Those that still stand, oldest first. */
  checkpoints: number[];
  files: ChangedFile[];
  exact: boolean;
}

export interface Changes extends Patched {
  /** The folder that the paths start from. Null if the session does not say where it ran. */
  root: string | null;
  /** What changed but was not captured. */
  skipped: { path: string; reason: string }[];
  /** Other workspaces that the session wrote in. Ask from one of them to see those changes. */
  elsewhere: string[];
  /** With `byTurn`: the turns that changed something, oldest first. */
  turns?: TurnChanges[];
}

type Wanted = (path: string) => boolean;
/** `stat` leaves the patches out, and `find` masks them. */
type PatchStyle = { stat?: boolean; find?: SecretFinder };
type SomeWork = Pick<Work, "writes" | "edits" | "blobs">;

function patchesOf({ writes, edits, blobs }: SomeWork, wanted: Wanted, { stat, find }: PatchStyle): Patched {
  const { whole, partly } = replayEdits(edits, blobs);
  const doubtful = new Set(
    writes.flatMap(({ checkpoint, change, undone }) =>
      checkpoint.unconfirmed && !undone ? [change.path] : [],
    ),
  );
  const patches = [
    ...partly.filter(({ path }) => wanted(path)).map((known) => partialPatch(known, find)),
    ...netChanges(whole, blobs, wanted).map((net) => wholePatch(net, blobs, false, find)),
    ...netChanges(standingChanges(writes), blobs, wanted).map((net) =>
      wholePatch(net, blobs, !doubtful.has(net.path), find),
    ),
  ];
  return joinPatches(patches, stat);
}

function skippedIn(writes: Write[], wanted: Wanted): Changes["skipped"] {
  const reasons = new Map<string, string>();
  for (const { change, undone } of writes)
    for (const state of [change.before, change.after])
      if (state.kind === "unknown" && !undone && wanted(change.path)) reasons.set(change.path, state.reason);
  return Array.from(reasons, ([path, reason]) => ({ path, reason }));
}

function turnsIn(
  { writes, edits, blobs }: SomeWork,
  finder: TurnFinder,
  wanted: Wanted,
  style: PatchStyle,
): TurnChanges[] {
  const turns = new Map<string, SomeWork & { turn: TurnOfWork; time: string }>();
  const partFor = (turn: TurnOfWork, time: string) => {
    const key = `${turn.sessionId} ${turn.number}`;
    const part = turns.get(key) ?? { turn, time, writes: [], edits: [], blobs };
    turns.set(key, part);
    return part;
  };
  for (const edit of edits) partFor(finder.ofEdit(edit), edit.time).edits.push(edit);
  for (const write of writes)
    partFor(finder.ofCheckpoint(write.checkpoint), write.checkpoint.time).writes.push(write);
  return [...turns.values()]
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
    .flatMap((part) => {
      const { files, exact } = patchesOf(part, wanted, style);
      const checkpoints = [
        ...new Set(part.writes.flatMap(({ checkpoint, undone }) => (undone ? [] : [checkpoint.id]))),
      ];
      return files.length > 0 ? [{ ...part.turn, time: part.time, checkpoints, files, exact }] : [];
    });
}

/** Paths start from the present folder or, for a session of another workspace, from that workspace's root. */
function pathTest(here: WorkspaceScope, root: string | null, given: string[] | undefined): Wanted {
  const fromRoot = (path: string) => below(posix.normalize(`${path}/`), root).replace(/^\.\/$|\/$/, "");
  const paths = root === here.root ? ledgerPaths(here, given) : checkedPaths(given)?.map(fromRoot);
  return (path) => paths === undefined || isUnder(path, paths);
}

function withinTurns(
  work: Work,
  finder: TurnFinder,
  session: string,
  { from, to }: Required<Range>,
): SomeWork {
  const isIn = ({ number }: TurnOfWork) => number !== null && number >= from && number <= to;
  const last = work.writes.reduce(
    (most, { checkpoint }) => Math.max(most, finder.ofCheckpoint(checkpoint).number ?? 0),
    0,
  );
  const total = from > last ? Math.max(last, finder.turnsOf(session)[0]?.number ?? 0) : last;
  if (from > total)
    throw new TurnlogError(
      "bad_usage",
      `There is no turn ${from}: session ${session} has ${plural(total, "turn")}.`,
    );
  return {
    blobs: work.blobs,
    writes: work.writes.filter(({ checkpoint }) => isIn(finder.ofCheckpoint(checkpoint))),
    edits: work.edits.filter((edit) => isIn(finder.ofEdit(edit))),
  };
}

export async function changes(
  context: StoreContext,
  here: WorkspaceScope,
  options: ChangesOptions,
): Promise<Changes> {
  checkDate("since", options.since);
  checkDate("until", options.until);
  if (options.since && options.until && options.since > options.until)
    throw new TurnlogError("bad_usage", '"since" is later than "until".');
  const range = options.turns === undefined ? undefined : checkedRange("turns", options.turns);
  const [session, since] = [await sessionInScope(here, options), options.since?.toISOString() ?? ""];
  if (range && session === undefined)
    throw new TurnlogError("bad_usage", "Turns are counted within a session. Name one.");
  const work = await (session === undefined
    ? workInWorkspace(context, here.root, since)
    : workOfSession(context, session, here.root));

  const finder = new TurnFinder(context.home, work, session);
  const { writes, edits, blobs } = range && session ? withinTurns(work, finder, session, range) : work;
  const isInTime = (time: string) => time >= since && !(options.until && new Date(time) >= options.until);
  const part = {
    blobs,
    writes: writes.filter(({ checkpoint }) => isInTime(checkpoint.time)),
    edits: edits.filter(({ time }) => isInTime(time)),
  };
  const wanted = pathTest(here, work.root, options.paths);
  const style = {
    stat: options.stat,
    find: options.stat ? undefined : await finderIfMasking(context, options, work.root ?? undefined),
  };
  const patched = patchesOf(part, wanted, style);
  return {
    root: work.root,
    ...patched,
    // That a transcript shows no edit does not prove that its commands made none.
    exact: patched.exact && work.watched,
    skipped: skippedIn(part.writes, wanted),
    elsewhere: work.elsewhere,
    ...(options.byTurn && { turns: turnsIn(part, finder, wanted, style) }),
  };
}

/** The net patch of the checkpoints in a range, with its undos and redos. */
export function changesInRange(site: Site, given: Range, style: PatchStyle = {}): Promise<Changes> {
  const { from, to } = checkedRange("checkpoints", given);
  return readLedger(site, async (ledger) => {
    await catchUp(ledger);
    const history = new History(ledger);
    for (const id of [from, to]) history.find(id);
    const writes = history.checkpoints
      .filter(({ id }) => id >= from && id <= to)
      .reverse()
      .flatMap((checkpoint) => checkpoint.files.map((change) => ({ checkpoint, change, undone: false })));
    const patched = patchesOf({ writes, edits: [], blobs: ledger.blobs }, () => true, style);
    return { root: site.root, ...patched, skipped: skippedIn(writes, () => true), elsewhere: [] };
  });
}
