/**
 * How a reader learns which sessions have changed, without looking at them all.
 *
 * Before its first change to a transcript, a writer durably creates a mark, the empty file `changed/<id>`.
 * A reader removes the mark only while holding the session's lock, and only after indexing the changes. So
 * every transcript that turnlog has changed is either marked or indexed. A file that is copied in or removed
 * by hand is detected by the folder's change time.
 */

import { closeSync, statSync } from "node:fs";
import { errno } from "../model/errors.js";
import { flushAsync } from "../storage/async-fs.js";
import { flushFolder, namesIn, openCreating, removeFile } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { unlessHeld } from "../storage/lock.js";
import { isWritingHere } from "./session-lock.js";

/** Creates the session's mark. The caller holds the session's lock. */
export function markChanged(home: Home, id: string): void {
  closeSync(openCreating(home.paths.mark(id), "a", home.flush));
  if (home.flush) flushFolder(home.paths.marks);
}

/** Like `markChanged`, but flushes off the main thread. */
export async function markChangedAsync(home: Home, id: string): Promise<void> {
  closeSync(openCreating(home.paths.mark(id), "a", home.flush));
  if (home.flush) await flushAsync(home.paths.marks, "folder");
}

export const markedSessions = (home: Home): string[] => namesIn(home.paths.marks);

/** Removes the session's mark, if no writer has the session locked and `isCaughtUp` returns true. */
export function unmark(home: Home, id: string, isCaughtUp: () => boolean): void {
  if (isWritingHere(home, id)) return;
  try {
    unlessHeld(home.paths.sessionLock(id), () => {
      if (isCaughtUp()) removeFile(home.paths.mark(id));
    });
  } catch (error) {
    // In a read-only or full store the mark stays, and each reader just checks the session again.
    if (!["EROFS", "EACCES", "EPERM", "ENOSPC"].includes(errno(error) ?? "")) throw error;
  }
}

/** Returns the file system's time resolution in ms. A time in whole seconds suggests a coarse clock. */
const tickOf = (time: number) => (time % 1000 === 0 ? 2100 : 50);

/** Returns the change time of `sessions/`. Null if absent, or so recent that a change could share it. */
export function folderStamp(home: Home): string | null {
  const changed = statSync(home.paths.sessions, { throwIfNoEntry: false })?.ctimeMs;
  return changed !== undefined && changed < Date.now() - tickOf(changed) ? String(changed) : null;
}
