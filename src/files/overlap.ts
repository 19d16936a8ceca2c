/**
 * Decides whose a change is when a scan finds it while several sessions' commands are running.
 *
 * 1. If all the commands are one session's, the change is that session's.
 * 2. If the command that is ending names the file as its output, and no other names it, it is that command's.
 * 3. Otherwise the change gets a checkpoint of its own, which lists the sessions as `candidates`. That
 *    checkpoint belongs only to their common ancestors. If they have none, it is nobody's, and unconfirmed.
 */
import { basename, join } from "node:path";
import { isWithin } from "../workspaces/root.js";
import { joinChanges } from "./attribution.js";
import { type Change, isNewIgnoredFolder, type Recorded } from "./entries.js";
import { activitySince } from "./git/activity.js";
import type { Ledger } from "./ledger.js";

type Capture = Recorded<"begin">;

/** An absolute path that a command's own text says that it changes, as `echo text > PATH` does. */
export interface NamedOutput {
  path: string;
  effect: "write" | "create" | "remove";
}

const actorOf = ({ sessions }: Capture) => sessions.at(-1);

/** Returns the commands that compete for a change, or none if they are all one session's. */
export function rivalsAmong(running: Capture[]): Capture[] {
  // A program recorded with `--run` does not compete with the commands that it started.
  const rivals = running.filter(
    (outer) => outer.tool !== "run" || !running.some(({ inside }) => inside && inside === actorOf(outer)),
  );
  return new Set(rivals.map(actorOf)).size > 1 ? rivals : [];
}

/**
 * Returns the commands that ran at the same time as `capture` and may still be running: their captures were
 * closed before their tools reported an end, and the tools have not reported since.
 */
export function closedAlongside(ledger: Ledger, capture: Capture): Capture[] {
  const records = ledger.since(Math.min(capture.seq, ...capture.open) - 1);
  const overlapping = new Set(records.flatMap(({ open }) => (open.includes(capture.seq) ? open : [])));
  const closedEarly = new Set(
    records.flatMap((record) => ("unconfirmed" in record && record.unconfirmed ? [record.ends] : [])),
  );
  const commands = records.filter((record): record is Capture => record.type === "begin" && !record.watched);
  const resumed = new Set(commands.map(({ resumes }) => resumes));
  return commands.filter(
    ({ seq }) => seq !== capture.seq && overlapping.has(seq) && closedEarly.has(seq) && !resumed.has(seq),
  );
}

/**
 * Returns a test for whether a change is one of `outputs`, the files that a command's text says it changes.
 * If one of the `others` commands mentions any of those files by name, the test accepts no change at all.
 */
export function explainedBy(root: string, outputs: NamedOutput[], others: Capture[]) {
  const mentioned = new Set(others.flatMap(({ command }) => command?.split(/[\s/"'=<>;&|]+/) ?? []));
  // All or none, so that the two ends of a move stay in one checkpoint.
  const unshared = outputs.some(({ path }) => mentioned.has(basename(path))) ? [] : outputs;
  return ({ path, before, after }: Change): boolean => {
    const changed = join(root, path);
    return unshared.some((output) => {
      if (output.effect === "remove") return after.kind === "absent" && isWithin(changed, output.path);
      if (after.kind === "folder") return before.kind === "absent" && isWithin(output.path, changed);
      const fits = output.effect === "write" ? after.kind !== "absent" : before.kind === "absent";
      return fits && changed === output.path;
    });
  };
}

/**
 * Records changes that any of `rivals` may have made. `unreported` means that none of those commands is known
 * to have run, so the checkpoint is unconfirmed.
 */
export async function recordContested(
  ledger: Ledger,
  rivals: Capture[],
  changes: Change[],
  unreported: boolean,
): Promise<void> {
  const files = joinChanges(changes);
  const newest = rivals.at(-1);
  if (!newest || files.every(isNewIgnoredFolder)) return;
  const sessions = newest.sessions.filter((id) => rivals.every((rival) => rival.sessions.includes(id)));
  const isOneFamily = sessions.length > 0;
  const paths = files.map(({ path }) => path);
  const commands = rivals.map(({ command }) => command).join("\n");
  const git = await activitySince(ledger.checkout, newest.marks, paths, commands);
  ledger.add({
    type: "checkpoint",
    id: ledger.nextId,
    action: "write",
    sessions,
    turn: isOneFamily ? newest.turn : undefined,
    prompt: isOneFamily ? newest.prompt : undefined,
    tool: "overlap",
    // No prompt or command is quoted here, so deleting a candidate's session leaves nothing to erase.
    candidates: rivals.map((rival) => ({ sessions: rival.sessions, turn: rival.turn })),
    observed: true,
    unconfirmed: unreported || !isOneFamily || undefined,
    git,
    files,
  });
}
