/**
 * Stops the process that holds a session. If that process is recording a program, it is first asked to stop
 * over its socket. This needs no pid, and lets the recorder finish its checkpoint. Any other writer, or a
 * recorder that does not stop in time, is sent signals.
 */

import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "../../api/store.js";
import { errno, TurnlogError, withTurnlogErrors } from "../../model/errors.js";
import { checkOptions, count, DRY_RUN, type OptionsOf } from "../../model/options.js";
import type { Summary } from "../../model/summary.js";
import type { Holder, WriterProcess } from "../../sessions/holder.js";
import { GRACE_MS } from "./run.js";
import { call } from "./socket.js";

export const KILL_OPTIONS = {
  /** Milliseconds between SIGTERM and SIGKILL. 5000 unless given. */
  graceMs: count(),
  dryRun: DRY_RUN,
};
export type KillOptions = OptionsOf<typeof KILL_OPTIONS>;

export interface Killed {
  session: Summary;
  /** The process that held the session. */
  pid: number;
}

function nothingToKill({ id, name, status }: Summary): TurnlogError {
  const state =
    status === "orphaned"
      ? "Its writer is already gone, and left it orphaned."
      : status === "running"
        ? "An agent is working in it, which turnlog only listens to. Stop it in the agent."
        : `Its status is ${status}.`;
  return new TurnlogError(
    "not_found",
    `No process holds session ${name ?? id}, so none was stopped. ${state}`,
    { hint: status === "orphaned" ? { to: "read", id } : undefined },
  );
}

function outOfReach(id: string, { pid, host }: Holder): TurnlogError {
  const where =
    pid === process.pid && host === hostname()
      ? "which is this process's own id. Close the session instead"
      : host === hostname()
        ? "but no such process here can be shown to hold it: it may be in a container, or another user's. Stop it there"
        : `on ${host}. Stop it there`;
  return new TurnlogError(
    "running",
    `Nothing was signalled. Session ${id} is held by process ${pid}, ${where}.`,
  );
}

/** Stops the process. Returns true if it was signalled, and so may not have recorded its status. */
async function stopHolder(
  writer: WriterProcess,
  id: string,
  holder: Holder,
  graceMs: number,
): Promise<boolean> {
  const { pid } = holder;
  const gone = () => writer.claimed()?.pid !== pid;
  const goneWithin = async (ms: number) => {
    for (const deadline = performance.now() + ms; !gone(); await sleep(10))
      if (performance.now() > deadline) return false;
    return true;
  };

  const recorder = await call(writer.socket, "stop");
  if (recorder) {
    // The recorder gives its program a grace period of its own, and then has to scan the workspace.
    const done = await goneWithin(GRACE_MS + 2 * graceMs);
    recorder.destroy();
    if (done) return false;
  }
  for (const [signal, patience] of [
    ["SIGTERM", graceMs],
    ["SIGKILL", GRACE_MS],
  ] as const) {
    // Check before each signal, with no await in between, that this pid still holds the session.
    if (pid === process.pid || !writer.isHeldBy(pid)) {
      if (await goneWithin(200)) return signal === "SIGKILL";
      throw outOfReach(id, holder);
    }
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (errno(error) !== "ESRCH") throw error;
    }
    if (await goneWithin(patience)) return true;
  }
  throw new TurnlogError(
    "busy",
    `Process ${pid} was sent SIGKILL, but still holds session ${id}. It may be waiting for a disk. Try again.`,
  );
}

/** Stops a session's writer. The transcript is kept, and marked `killed` if the writer could not do so. */
export function killSession(store: Store, reference: string, options: KillOptions = {}): Promise<Killed> {
  return withTurnlogErrors(async () => {
    checkOptions("killSession", KILL_OPTIONS, options);
    const { id } = await store.inspect(reference);
    const writer = await store.writerOf(id);
    const holder = writer.claimed();
    if (!holder) throw nothingToKill(await store.inspect(id));
    if (options.dryRun) return { session: await store.inspect(id), pid: holder.pid };

    const signalled = await stopHolder(writer, id, holder, options.graceMs ?? GRACE_MS);
    // If a supervisor has already started a new writer, leave the status to that writer.
    if (signalled && !writer.claimed()) await writer.markKilled();
    return { session: await store.inspect(id), pid: holder.pid };
  });
}
