/**
 * Finds the process that holds a session's lock.
 *
 * The note in `running/` is only a claim. It outlives a crash, a new holder replaces it a moment after
 * taking the lock, and its pid may be from another host or another pid namespace. So a pid is trusted only
 * if the system confirms that the local process with that pid has the session's lock file open. On Windows,
 * the writer confirms its own note instead, by holding a second lock.
 */

import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { errno } from "../model/errors.js";
import { asNumber, asObject, asString, tryParse } from "../model/json.js";
import { ifPresent, removeFile } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { isHeld } from "../storage/lock.js";
import { withWriter } from "./writer.js";

export interface Holder {
  pid: number;
  host: string;
}

/** Returns the process named in the session's note, or undefined if the session is not locked. */
function claimedHolder(home: Home, id: string): Holder | undefined {
  if (!isHeld(home.paths.sessionLock(id))) return undefined;
  const note = asObject(tryParse(ifPresent(() => readFileSync(home.paths.holder(id), "utf8")) ?? ""));
  const pid = asNumber(note.pid) ?? 0;
  // To `kill`, zero and below mean whole groups.
  return Number.isInteger(pid) && pid > 0 ? { pid, host: asString(note.host) ?? "another host" } : undefined;
}

function openInProc(pid: number, path: string): boolean {
  // A /proc that was mounted for another namespace numbers processes differently.
  if (readlinkSync("/proc/self") !== String(process.pid)) return false;
  const { dev, ino } = statSync(path, { bigint: true });
  return readdirSync(`/proc/${pid}/fd`).some((fd) => {
    const file = ifPresent(() => statSync(`/proc/${pid}/fd/${fd}`, { bigint: true }));
    return file?.dev === dev && file.ino === ino;
  });
}

/** Whether process `pid` has the session's lock file open. Also false if that cannot be checked. */
function holdsLock(home: Home, id: string, pid: number): boolean {
  const path = home.paths.sessionLock(id);
  if (process.platform === "win32") {
    const holder = isHeld(home.paths.holderLock(id)) ? claimedHolder(home, id) : undefined;
    return holder?.pid === pid && holder.host === hostname();
  }
  if (process.platform !== "linux")
    return spawnSync("lsof", ["-t", "-a", "-p", String(pid), "--", path]).stdout?.length > 0;
  try {
    return openInProc(pid, path);
  } catch (error) {
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes(errno(error) ?? "")) return false;
    throw error;
  }
}

/** The process that is writing one session, as seen from outside it. */
export interface WriterProcess {
  /** The socket on which the process accepts input, if it is recording a program. */
  socket: string;
  claimed(): Holder | undefined;
  isHeldBy(pid: number): boolean;
  /** Records the `killed` status for a writer that died before it could do so. */
  markKilled(): Promise<void>;
}

export const writerProcess = (home: Home, id: string): WriterProcess => ({
  socket: home.paths.socket(id),
  claimed: () => claimedHolder(home, id),
  isHeldBy: (pid) => holdsLock(home, id, pid),
  markKilled: () =>
    withWriter(home, id, (writer) => {
      removeFile(home.paths.socket(id));
      if (writer.fold.state.status !== "killed") writer.append([{ type: "status", status: "killed" }]);
    }),
});
