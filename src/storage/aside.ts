/** Waiting for the disk off the main thread, so that many files can wait together. */
import { closeSync, fdatasync, fsync, open, openSync, rename } from "node:fs";
import { promisify } from "node:util";

const OPEN_FILES = 16;

/** Calls that wait for the disk on another thread. `node:fs/promises` costs more to load, and more for each call. */
export const aside = {
  open: promisify(open),
  fdatasync: promisify(fdatasync),
  fsync: promisify(fsync),
  rename: promisify(rename),
};

/** Runs `work` on a few items at a time. When it throws, none is still running. */
export async function inGroups<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  for (let at = 0; at < items.length; at += OPEN_FILES) {
    const results = await Promise.allSettled(items.slice(at, at + OPEN_FILES).map(work));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
}

/** Flushes a file or a folder, off the main thread. Windows cannot flush a folder, and journals them itself. */
export async function flushAside(path: string, kind: "file" | "folder"): Promise<void> {
  if (kind === "folder" && process.platform === "win32") return;
  const fd = openSync(path, process.platform === "win32" ? "r+" : "r");
  try {
    await aside.fsync(fd);
  } finally {
    closeSync(fd);
  }
}
