import { TurnlogError } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import type { Lock } from "../storage/lock.js";
import { lockNotes } from "./notes/log.js";
import { leasedUntil, lockSession } from "./session-lock.js";

/** Runs `work` holding the locks of every one of the sessions and their notes, or refuses if one of them is running. */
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
        `Session ${id} is running: its agent is in the middle of a turn. If the agent is gone, that lapses at ${until}.`,
      );
  }
  const locks: Lock[] = [];
  try {
    // In one order, so that two of these never wait for each other.
    for (const id of sessions.map((session) => session.id).sort()) locks.push(await lockSession(home, id));
    for (const { id } of sessions) locks.push(await lockNotes(home, id));
    return await work();
  } finally {
    for (const lock of locks) lock.release();
  }
}
