/**
 * Operating-system file locks. A lock is released when its process dies, so there are no stale locks or
 * reused process ids to detect. Lock files are empty, and are never removed. If one were removed, a second
 * process could create and lock a new file while the first still held the old one. They are never read either,
 * because on Windows a lock also forbids reading.
 */

import { closeSync, constants, openSync } from "node:fs";
import { TurnlogError } from "../model/errors.js";
import { ifPresent, openCreating, sleepSync } from "./files.js";
import { loadPackage, loadPrebuilt } from "./packages.js";

const WAIT_MS = 10_000;

const PACKAGE = "fs-native-extensions";

/** The native addon. If the lock is taken, it throws, while the package's wrapper returns false. */
type Addon = { tryLock(fd: number, offset: 0, length: 0, exclusive: boolean): void };
type Wrapper = { tryLock(fd: number, options: { shared: boolean }): boolean };
let addon: Addon | undefined;

function tryLock(fd: number, shared = false): boolean {
  // The package's one Linux binary needs only functions that musl has too, though its loader refuses Alpine.
  addon ??= loadPrebuilt<Addon>(PACKAGE, `${PACKAGE}.node`);
  if (!addon) return loadPackage<Wrapper>(PACKAGE).tryLock(fd, { shared });
  try {
    addon.tryLock(fd, 0, 0, !shared);
    return true;
  } catch (error) {
    if (["EAGAIN", "EBUSY"].includes(Object(error).code)) return false;
    throw error;
  }
}

export interface Lock {
  release(): void;
}

export interface LockOptions {
  /** The name of the guarded resource, for the error message on a timeout. */
  what: string;
  shared?: boolean;
  waitMs?: number;
  /** Called after each failed try, with the time waited so far. It may throw to give up. */
  whileWaiting?(ms: number): void;
}

const stillInUse = (what: string) =>
  new TurnlogError("busy", `Another process is still using ${what}. Try again when it is done.`);

export async function acquire(path: string, options: LockOptions): Promise<Lock & { fd: number }> {
  const fd = openCreating(path, constants.O_RDWR | constants.O_CREAT);
  try {
    const started = Date.now();
    for (let pause = 1; !tryLock(fd, options.shared); pause = Math.min(pause * 2, 16)) {
      const waited = Date.now() - started;
      options.whileWaiting?.(waited);
      if (waited > (options.waitMs ?? WAIT_MS)) throw stillInUse(options.what);
      await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
    }
  } catch (error) {
    closeSync(fd);
    throw error;
  }
  return { fd, release: () => closeSync(fd) };
}

/** Runs `work` under the lock, for a caller that cannot await. Blocks the thread while it waits. */
export function withLockSync<T>(path: string, options: Omit<LockOptions, "whileWaiting">, work: () => T): T {
  const deadline = Date.now() + (options.waitMs ?? WAIT_MS);
  const fd = openCreating(path, constants.O_RDWR | constants.O_CREAT);
  try {
    while (!tryLock(fd, options.shared)) {
      if (Date.now() > deadline) throw stillInUse(options.what);
      sleepSync(10);
    }
    return work();
  } finally {
    closeSync(fd);
  }
}

export async function holding<T>(lock: Promise<Lock>, work: () => T | Promise<T>): Promise<T> {
  const held = await lock;
  try {
    return await work();
  } finally {
    held.release();
  }
}

/** Whether anyone holds the lock exclusively. Never waits. */
export function isHeld(path: string): boolean {
  const fd = ifPresent(() => openSync(path, "r"));
  if (fd === undefined) return false;
  try {
    return !tryLock(fd, true);
  } finally {
    closeSync(fd);
  }
}

/** Runs `work` under the lock (shared by default) if the lock is free now. Otherwise does nothing. */
export function unlessHeld(path: string, work: () => void, { shared = true } = {}): void {
  const fd = openCreating(path, constants.O_RDWR | constants.O_CREAT);
  try {
    if (tryLock(fd, shared)) work();
  } finally {
    closeSync(fd);
  }
}
