/** Looking at what is at a path in a workspace, without following any link. */

import { isUtf8 } from "node:buffer";
import { closeSync, constants, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { errno } from "../model/errors.js";
import { MAX_CHECKPOINT_FILE_BYTES } from "../model/limits.js";
import { scrubbedIn } from "../secrets/scrubbed.js";
import type { BlobBatch } from "../storage/blobs.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { ABSENT, type FileState, foldersAbove } from "./entries.js";

export const HELD_SECRET = "it held a secret that was scrubbed";
export const NAME_HELD_SECRET = "its name held a secret that was scrubbed";

/** Takes a file's content and gives its blob's hash, or nothing if it may not be kept. */
export type FileSink = (bytes: Uint8Array) => string | undefined;

/** A project's `.env` goes on holding a secret that was scrubbed from the store, and must not bring it back. */
export function fileSink(home: Home, blobs: BlobBatch): FileSink {
  const scrubbed = scrubbedIn(home);
  return (bytes) => (scrubbed?.holds(bytes) ? undefined : blobs.add(bytes));
}

export const megabytes = (bytes: number): string => `${bytes / 2 ** 20} MiB`;

export const fileStampOf = (stats: Stats): string | undefined =>
  stats.isFile() ? `${stats.size}@${stats.mtimeMs}` : undefined;

/** What was not captured can still be seen to have changed. */
export const uncaptured = (reason: string, stats: Stats): FileState => ({
  kind: "unknown",
  reason,
  stamp: fileStampOf(stats),
  folderMode: stats.isDirectory() ? stats.mode & 0o7777 : undefined,
});

function readWithoutFollowing(path: string): Buffer {
  // Neither flag exists on Windows. The second keeps a pipe that was swapped in from blocking.
  const fd = openSync(path, constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0));
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

export function stateFrom(path: string, stats: Stats, store: FileSink): FileState {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { kind: "folder", mode };
  try {
    if (stats.isSymbolicLink()) {
      const target = readlinkSync(path, "buffer");
      return isUtf8(target)
        ? { kind: "link", target: target.toString() }
        : uncaptured("its target is not UTF-8", stats);
    }
    if (!stats.isFile()) return uncaptured("it is a pipe, socket or device", stats);
    if (stats.size > MAX_CHECKPOINT_FILE_BYTES)
      return uncaptured(`it is over ${megabytes(MAX_CHECKPOINT_FILE_BYTES)}`, stats);
    const blob = store(readWithoutFollowing(path));
    if (blob === undefined) return uncaptured(HELD_SECRET, stats);
    return { kind: "file", blob, mode, inode: stats.nlink > 1 ? stats.ino : undefined };
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return errno(error) === "ENOENT" ? ABSENT : uncaptured(`it could not be read (${errno(error)})`, stats);
  }
}

export const statsAt = (root: string, path: string): Stats | undefined =>
  ifPresent(() => lstatSync(join(root, path)));

/** Runs `look`, and gives nothing if permission is denied. */
export function ifReadable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (errno(error) === "EACCES" || errno(error) === "EPERM") return undefined;
    throw error;
  }
}

/** A path that can only be reached through a link is not in the workspace, so it is absent. */
export function observe(root: string, path: string, store: FileSink): FileState {
  const state = ifReadable(() => {
    const reachable = foldersAbove(path).every((folder) => statsAt(root, folder)?.isDirectory());
    const stats = reachable ? statsAt(root, path) : undefined;
    return stats ? stateFrom(join(root, path), stats, store) : ABSENT;
  });
  return state ?? { kind: "unknown", reason: "it is in a folder that cannot be read" };
}
