/** Creating files so that a crash leaves the old one or the new one, and only their owner reads them. */
import {
  closeSync,
  fchmodSync,
  fdatasyncSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { errno } from "../model/errors.js";

export const FILE_MODE = 0o600;

/** Runs `read`, and gives nothing if its file is not there. Any other failure is still one. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errno(error) === "ENOENT" || errno(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export function makeFolder(path: string, flush = false): void {
  const first = mkdirSync(path, { recursive: true, mode: 0o700 });
  if (first === undefined || !flush) return;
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

/** Makes the names in a folder durable. Windows cannot, and journals them itself. */
export function flushFolder(path: string): void {
  if (process.platform === "win32") return;
  const fd = openSync(path, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** A fresh name in `folder`. It is created exclusively, so a clash is an error and never a loss. */
export const temporaryIn = (folder: string): string =>
  join(folder, `.turnlog-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);

export const isTemporary = (name: string): boolean => name.startsWith(".turnlog-") && name.endsWith(".tmp");

export function moveIntoPlace(temporary: string, path: string, flush: boolean): void {
  makeFolder(dirname(path), flush);
  renameSync(temporary, path);
  if (flush) flushFolder(dirname(path));
}

export interface AtomicWrite {
  flush: boolean;
  mode?: number;
  /** Where the file is built. It must be on the same file system; by default, beside the target. */
  staging?: string;
}

export function writeAtomically(path: string, data: string | Uint8Array, options: AtomicWrite): void {
  const temporary = temporaryIn(options.staging ?? dirname(path));
  const fd = openCreating(temporary, "wx", options.flush);
  try {
    try {
      writeFileSync(fd, data);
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
