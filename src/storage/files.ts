/** Creating files so that a crash leaves the old one or the new one, and only their owner reads them. */
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fdatasyncSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { errno } from "../model/errors.js";

export const FILE_MODE = 0o600;
const LONGEST_PAUSE_MS = 1024;

/** Runs `read`, and gives nothing if its file is not there. Any other failure is still one. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errno(error) === "ENOENT" || errno(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Folders that are made on the way are always flushed: a store's own is first made for a lock, and then holds logs. */
export function makeFolder(path: string, flush = false): void {
  const first = mkdirSync(path, { recursive: true, mode: 0o700 });
  if (first === undefined || (!flush && first === path)) return;
  for (let made = path; made.length >= first.length; made = dirname(made)) flushFolder(dirname(made));
}

/** Opens a file that `flags` may create, making its folder if need be. */
export function openCreating(path: string, flags: string | number, flush = false): number {
  const open = () => openSync(path, flags, FILE_MODE);
  const fd = ifPresent(open);
  if (fd !== undefined) return fd;
  makeFolder(dirname(path), flush);
  return open();
}

/** Some shared file systems cannot flush a folder, and nobody can flush one that they may not read. */
export const isUnflushable = (error: unknown): boolean =>
  ["EINVAL", "ENOTSUP", "EACCES"].includes(errno(error) ?? "");

/** Makes the names in a folder durable. Windows cannot, and journals them itself. */
export function flushFolder(path: string): void {
  if (process.platform === "win32") return;
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    fsyncSync(fd);
  } catch (error) {
    if (!isUnflushable(error)) throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A fresh name in `folder`. It is created exclusively, so a clash is an error and never a loss. */
export const temporaryIn = (folder: string): string =>
  join(folder, `.turnlog-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);

export const isTemporary = (name: string): boolean => name.startsWith(".turnlog-") && name.endsWith(".tmp");

/** Windows refuses to replace a file while anyone, such as a reader or a virus scanner, has it open. */
export function renameOver(from: string, to: string): void {
  for (let pause = 1; ; pause *= 2) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      const inUse = process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(errno(error) ?? "");
      if (!inUse || pause > LONGEST_PAUSE_MS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
    }
  }
}

export function moveIntoPlace(temporary: string, path: string, flush: boolean): void {
  makeFolder(dirname(path), flush);
  renameOver(temporary, path);
  if (flush) flushFolder(dirname(path));
}

export interface AtomicWrite {
  flush: boolean;
  mode?: number;
  /** Where the file is built. It must be on the same file system; by default, beside the target. */
  staging?: string;
}

/** `data` may be a function that writes to the open file. */
export function writeAtomically(
  path: string,
  data: string | Uint8Array | ((fd: number) => void),
  options: AtomicWrite,
): void {
  const temporary = temporaryIn(options.staging ?? dirname(path));
  const fd = openCreating(temporary, "wx", options.flush);
  try {
    try {
      if (typeof data === "function") data(fd);
      else writeFileSync(fd, data);
      if (options.mode !== undefined) fchmodSync(fd, options.mode);
      if (options.flush) fdatasyncSync(fd);
    } finally {
      closeSync(fd);
    }
    moveIntoPlace(temporary, path, options.flush);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

export const sizeOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
export const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return false;
  }
}

/** Repeats a read or a write until the pipe is ready. Another process may have made a shared pipe non-blocking. */
export function whenReady(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (errno(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
