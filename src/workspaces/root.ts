import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { errno } from "../model/errors.js";
import { ifPresent } from "../storage/files.js";
import { WORKSPACE_FOLDER } from "../storage/layout.js";

/** The path with links resolved, as far as it exists and can be seen. */
export function realPath(path: string): string {
  const absolute = resolve(path);
  const parent = dirname(absolute);
  if (parent === absolute) return absolute;
  try {
    return realpathSync.native(absolute);
  } catch (error) {
    // An imported session may name a folder of another user's.
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(errno(error) ?? "")) throw error;
    return join(realPath(parent), basename(absolute));
  }
}

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

const STICKY = 0o1000;

/**
 * The nearest folder upwards that holds `.turnlog` or `.git`; else `folder` itself. The search stops below
 * the home folder and below a shared one such as /tmp, where one stray marker would claim every project.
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

/** A session's folder may have been removed since, or be on another machine. */
export const isPresent = (folder: string): boolean => existsSync(folder);

const MAX_LINKS = 40;

/** The file that a write to `path` would reach, even through a link whose target does not exist yet. */
export function writeTarget(path: string): string {
  let real = realPath(path);
  for (let hops = 0; hops < MAX_LINKS && ifPresent(() => lstatSync(real))?.isSymbolicLink(); hops++) {
    real = realPath(resolve(dirname(real), readlinkSync(real)));
  }
  return real;
}

/** The top of the git worktree that a folder is in, or else the folder itself. */
export const worktreeAround = (folder: string, userHome: string): string =>
  workspaceRoot(folder, userHome, [".git"]);
