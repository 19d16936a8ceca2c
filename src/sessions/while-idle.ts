import { TurnlogError } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import type { Lock } from "../storage/lock.js";
import { lockNotes } from "./notes/log.js";
import { leasedUntil, lockSession } from "./session-lock.js";

/** Runs `work` holding the locks of all the sessions and their notes. Throws if any session is running. */
export async function whileIdle<T>(
  home: Home,
  sessions: { id: string }[],
  work: () => T | Promise<T>,
): Promise<T> {
  for (const { id } of sessions) {
    const until = leasedUntil(home, id)?.toISOString();
    if (until)
      throw new TurnlogError(
        "running",
        `Session ${id} is running: its agent is in the middle of a turn. If the agent has exited, try again after ${until}.`,
      );
  }
  const locks: Lock[] = [];
  try {
    // Lock in sorted order, so that two callers cannot deadlock.
    for (const id of sessions.map((session) => session.id).sort()) locks.push(await lockSession(home, id));
    for (const { id } of sessions) locks.push(await lockNotes(home, id));
    return await work();
  } finally {
    for (const lock of locks) lock.release();
  }
}
