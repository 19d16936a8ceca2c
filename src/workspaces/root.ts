import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { errno } from "../model/errors.js";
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
export function workspaceRoot(folder: string, userHome: string): string {
  const [start, home] = [realPath(folder), realPath(userHome)];
  for (let at = start; !isWithin(home, at) && at !== dirname(at); at = dirname(at)) {
    if (!existsSync(join(at, WORKSPACE_FOLDER)) && !existsSync(join(at, ".git"))) continue;
    return statSync(at).mode & STICKY ? start : at;
  }
  return start;
}
