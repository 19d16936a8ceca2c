/**
 * Ensures that each session has only one writer.
 *
 * The lock alone decides who may write. A long-running writer also leaves a note with its pid and host, so
 * that other writers get an error instead of waiting. The note counts only while the lock is held, and the
 * next holder replaces it, so a note left by a crash is harmless.
 */
import { closeSync, futimesSync, readdirSync, readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { basename } from "node:path";
import { TurnlogError } from "../model/errors.js";
import { asObject, tryParse } from "../model/json.js";
import { ifPresent, openCreating, removeFile, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { LEASE } from "../storage/layout.js";
import { acquire, isHeld, type Lock } from "../storage/lock.js";

/** How long to wait for a running writer before failing. Long enough for a brief `turnlog --append`. */
export const GRACE_MS = 1000;

/** The session locks this thread holds. A server holds hundreds, and probing each would slow every lookup. */
const ownLocks = new Set<string>();

/**
 * How long a lease lasts unless renewed, as after a crash. An agent that is tracked by hooks holds no lock,
 * since each hook is a separate process. So its hooks renew a lease during a turn, and end it afterwards.
 */
const LEASE_MS = 30 * 60 * 1000;

export function renewLease(home: Home, id: string): void {
  const fd = openCreating(home.paths.lease(id), "w");
  try {
    futimesSync(fd, home.now(), home.now());
  } finally {
    closeSync(fd);
  }
}

export const endLease = (home: Home, id: string): void => removeFile(home.paths.lease(id));

/** Returns when the session's lease expires, or undefined if it has no current lease. */
export function leasedUntil(home: Home, id: string): Date | undefined {
  const until = (statSync(home.paths.lease(id), { throwIfNoEntry: false })?.mtimeMs ?? 0) + LEASE_MS;
  return until > home.now().getTime() ? new Date(until) : undefined;
}

export const isWritingHere = (home: Home, id: string): boolean => ownLocks.has(home.paths.sessionLock(id));

export async function lockSession(
  home: Home,
  id: string,
  options: { running?: boolean; waitMs?: number } = {},
): Promise<Lock> {
  const note = home.paths.holder(id);
  let seen: { text: string | undefined; since: number } = { text: undefined, since: 0 };
  const lock = await acquire(home.paths.sessionLock(id), {
    what: `session ${id}`,
    waitMs: options.waitMs,
    whileWaiting(waited) {
      const text = ifPresent(() => readFileSync(note, "utf8"));
      if (text !== seen.text) seen = { text, since: waited };
      const patient = options.waitMs === undefined ? waited - seen.since < GRACE_MS : waited < options.waitMs;
      if (text === undefined || patient) return;
      const { pid, host, since } = asObject(tryParse(text));
      throw new TurnlogError(
        "running",
        `Session ${id} is running: process ${pid} on ${host} has been writing it since ${since}. ` +
          "Wait for it to finish, or work on a fork.",
        { hint: { to: "fork", id } },
      );
    },
  });
  ownLocks.add(home.paths.sessionLock(id));
  let noteLock: Lock | undefined;
  const release = () => {
    ownLocks.delete(home.paths.sessionLock(id));
    try {
      noteLock?.release();
      if (options.running) removeFile(note);
    } finally {
      lock.release();
    }
  };
  try {
    if (options.running) {
      const holder = { pid: process.pid, host: hostname(), since: home.now().toISOString() };
      writeAtomically(note, JSON.stringify(holder), { flush: false, staging: home.paths.staging });
      // Windows cannot say which process holds a lock. While this second one is held, the note is current.
      if (process.platform === "win32")
        noteLock = await acquire(home.paths.holderLock(id), { what: `session ${id}` });
    } else removeFile(note);
  } catch (error) {
    release();
    throw error;
  }
  return { release };
}

export async function runningSessions(home: Home): Promise<Set<string>> {
  const running = new Set<string>();
  for (const name of ifPresent(() => readdirSync(home.paths.running)) ?? []) {
    const id = basename(name, LEASE);
    if (id === name ? isWritingHere(home, id) || isHeld(home.paths.sessionLock(id)) : leasedUntil(home, id))
      running.add(id);
  }
  return running;
}

/** Takes the lock under which names are checked and claimed. Take it after a session's lock, never before. */
export const lockNames = (home: Home): Promise<Lock> =>
  acquire(home.paths.namesLock, { what: "the store's session names" });
