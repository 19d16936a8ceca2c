/**
 * Locks that the operating system holds. One dies with its holder, so there is no stale lock to
 * detect and no process id to mistake. Lock files are empty and are never removed: a second process
 * would lock the new file while the first still held the old one.
 */
import { closeSync, constants, openSync } from "node:fs";
import { TurnlogError } from "../model/errors.js";
import { ifPresent, openCreating } from "./files.js";

const WAIT_MS = 10_000;

const native = async () => (await import("fs-native-extensions")).default;

export interface Lock {
  release(): void;
}

export interface LockOptions {
  /** Names what the lock guards, for the message if it stays taken. */
  what: string;
  shared?: boolean;
  waitMs?: number;
  /** Called after each failed try, with the time waited so far. It may throw to give up. */
  whileWaiting?(ms: number): void;
}

export async function acquire(path: string, options: LockOptions): Promise<Lock> {
  const { tryLock } = await native();
  const fd = openCreating(path, constants.O_RDWR | constants.O_CREAT);
  try {
    const started = Date.now();
    for (let pause = 1; !tryLock(fd, { shared: options.shared }); pause = Math.min(pause * 2, 16)) {
      const waited = Date.now() - started;
      options.whileWaiting?.(waited);
      if (waited > (options.waitMs ?? WAIT_MS)) {
        throw new TurnlogError(
          "busy",
          `Another process is still using ${options.what}. Try again when it is done.`,
        );
      }
      await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
    }
  } catch (error) {
    closeSync(fd);
    throw error;
  }
  return { release: () => closeSync(fd) };
}

export async function holding<T>(lock: Promise<Lock>, work: () => T | Promise<T>): Promise<T> {
  const held = await lock;
  try {
    return await work();
  } finally {
    held.release();
  }
}

/** Whether anyone holds the lock exclusively. It never waits. */
export async function isHeld(path: string): Promise<boolean> {
  const { tryLock } = await native();
  const fd = ifPresent(() => openSync(path, "r"));
  if (fd === undefined) return false;
  try {
    return !tryLock(fd, { shared: true });
  } finally {
    closeSync(fd);
  }
}
