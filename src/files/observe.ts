/** Reads the state of a path in a workspace, without following links. */
import { isUtf8 } from "node:buffer";
import { closeSync, constants, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { errno } from "../model/errors.js";
import { MAX_CHECKPOINT_FILE_BYTES } from "../model/limits.js";
import { scrubbedIn } from "../secrets/scrubbed.js";
import type { BlobBatch } from "../storage/blobs.js";
import { ifPresent, ifReadable } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { ABSENT, type FileState, foldersAbove } from "./entries.js";

export const HELD_SECRET = "it held a secret that was scrubbed";
export const NAME_HELD_SECRET = "its name held a secret that was scrubbed";

/** Stores a file's content and returns its hash, or undefined if the content must not be stored. */
export type FileSink = (bytes: Uint8Array) => string | undefined;

/** Returns a sink that refuses secrets purged from the store, which a project's `.env` may still have. */
export function fileSink(home: Home, blobs: BlobBatch): FileSink {
  const scrubbed = scrubbedIn(home);
  return (bytes) => (scrubbed?.holds(bytes) ? undefined : blobs.add(bytes));
}

export const megabytes = (bytes: number): string => `${bytes / 2 ** 20} MiB`;

export const fileStampOf = (stats: Stats): string | undefined =>
  stats.isFile() ? `${stats.size}@${stats.mtimeMs}` : undefined;

/** Returns the state of a path whose content is not saved. A file's size and time still show a change. */
export const uncaptured = (reason: string, stats: Stats): FileState => ({
  kind: "unknown",
  reason,
  stamp: fileStampOf(stats),
  folderMode: stats.isDirectory() ? stats.mode & 0o7777 : undefined,
});

function readWithoutFollowing(path: string): Buffer {
  // O_NOFOLLOW and O_NONBLOCK do not exist on Windows. O_NONBLOCK avoids hanging on a swapped-in pipe.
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

/** Returns a path's state. A path behind a linked folder is outside the workspace, so it is absent. */
export function observe(root: string, path: string, store: FileSink): FileState {
  // In a path from another system, Windows would take these for a separator and a file's stream.
  if (process.platform === "win32" && /[\\:]/.test(path)) return ABSENT;
  const state = ifReadable(() => {
    const reachable = foldersAbove(path).every((folder) => statsAt(root, folder)?.isDirectory());
    const stats = reachable ? statsAt(root, path) : undefined;
    return stats ? stateFrom(join(root, path), stats, store) : ABSENT;
  });
  return state ?? { kind: "unknown", reason: "it is in a folder that cannot be read" };
}
