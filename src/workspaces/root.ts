import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { errno } from "../model/errors.js";
import { ifPresent } from "../storage/files.js";
import { WORKSPACE_FOLDER } from "../storage/layout.js";
import { Spellings } from "./spelling.js";

/** Resolves symbolic links in the part of `path` that exists and is accessible, and spells it as the disk does. */
export function realPath(path: string): string {
  const absolute = resolve(path);
  const parent = dirname(absolute);
  if (parent === absolute) return absolute.replace(/^[a-z]:/, (drive) => drive.toUpperCase());
  try {
    const real = realpathSync.native(absolute);
    // Linux alone keeps the caller's spelling, on a disk that ignores case such as WSL's /mnt/c.
    return process.platform === "linux" ? `/${new Spellings("/").onDisk(real.slice(1))}` : real;
  } catch (error) {
    // An imported session may name another user's folder, hence EACCES.
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(errno(error) ?? "")) throw error;
    const folder = realPath(parent);
    return join(folder, new Spellings(folder).onDisk(basename(absolute)));
  }
}

const MAX_PATH_CHARS = 4096;

/**
 * Returns an absolute path that another program recorded, in the disk's case and Unicode form. Links stay, and
 * so does a path from another machine or on the network, which could take long to look up.
 */
export function realSpelling(path: string): string {
  const top = process.platform === "win32" ? /^[a-z]:[\\/]/i.exec(path)?.[0] : /^\//.exec(path)?.[0];
  if (top === undefined || path.length > MAX_PATH_CHARS) return path;
  const spelled = new Spellings(top).onDisk(path.slice(top.length).replaceAll(sep, "/"));
  return (top.toUpperCase() + spelled).replaceAll("/", sep);
}

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

const STICKY = 0o1000;

/**
 * Returns the nearest folder at or above `folder` that contains one of `markers`, or else `folder` itself.
 * The search stops below the home folder, and rejects a shared folder such as /tmp, because one stray
 * marker there would make every project below it one workspace.
 */
export function workspaceRoot(
  folder: string,
  userHome: string,
  markers = [WORKSPACE_FOLDER, ".git"],
): string {
  const start = realPath(folder);
  const home = realPath(userHome);
  for (let at = start; !isWithin(home, at) && at !== dirname(at); at = dirname(at)) {
    if (!markers.some((marker) => existsSync(join(at, marker)))) continue;
    return statSync(at).mode & STICKY ? start : at;
  }
  return start;
}

/** Whether a session's folder exists. It may have been removed, or be on another machine. */
export const isPresent = (folder: string): boolean => existsSync(folder);

const MAX_LINKS = 40;

/** Returns the file that a write to `path` would reach, even through a link to a missing target. */
export function writeTarget(path: string): string {
  let real = realPath(path);
  for (let hops = 0; hops < MAX_LINKS && ifPresent(() => lstatSync(real))?.isSymbolicLink(); hops++) {
    real = realPath(resolve(dirname(real), readlinkSync(real)));
  }
  return real;
}

/** Returns the top of the git worktree around `folder`, by the rules of `workspaceRoot`, or else `folder`. */
export const worktreeAround = (folder: string, userHome: string): string =>
  workspaceRoot(folder, userHome, [".git"]);
