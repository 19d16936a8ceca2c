/**
 * How a reader learns which sessions have changed, without looking at them all.
 *
 * A writer marks its session, durably, before it first changes the transcript. A reader takes the mark away
 * only while it holds the session's lock, and only once it has caught up. So at every instant, a transcript
 * that turnlog has changed is either marked or known. A file that is copied in or removed by hand shows in
 * the folder's change time.
 */

import { closeSync, rmSync, statSync } from "node:fs";
import { errno } from "../model/errors.js";
import { flushAsync } from "../storage/async-fs.js";
import { flushFolder, namesIn, openCreating } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { unlessHeld } from "../storage/lock.js";
import { isWritingHere } from "./session-lock.js";

/** The caller holds the session's lock. */
export function markChanged(home: Home, id: string): void {
  closeSync(openCreating(home.paths.mark(id), "a", home.flush));
  if (home.flush) flushFolder(home.paths.marks);
}

/** `markChanged`, with the waiting for the disk done off the main thread. */
export async function markChangedAsync(home: Home, id: string): Promise<void> {
  closeSync(openCreating(home.paths.mark(id), "a", home.flush));
  if (home.flush) await flushAsync(home.paths.marks, "folder");
}

export const markedSessions = (home: Home): string[] => namesIn(home.paths.marks);

/** Takes the mark away if no writer has the session, and the reader has its transcript as it is now. */
export function unmark(home: Home, id: string, isCaughtUp: () => boolean): void {
  if (isWritingHere(home, id)) return;
  try {
    unlessHeld(
      home.paths.sessionLock(id),
      () => isCaughtUp() && rmSync(home.paths.mark(id), { force: true }),
    );
  } catch (error) {
    // In a store that may only be read, the mark stays, and costs each reader one more look.
    if (!["EROFS", "EACCES", "EPERM", "ENOSPC"].includes(errno(error) ?? "")) throw error;
  }
}

/** Two changes to a folder within this time may leave it with one change time. */
const tickOf = (time: number) => (time % 1000 === 0 ? 2100 : 50);

/** Changes when a file comes into the sessions' folder or leaves it. Null if it is too recent to be relied on. */
export function folderStamp(home: Home): string | null {
  const changed = statSync(home.paths.sessions, { throwIfNoEntry: false })?.ctimeMs;
  return changed !== undefined && changed < Date.now() - tickOf(changed) ? String(changed) : null;
}
