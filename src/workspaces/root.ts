import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { ifPresent } from "../storage/files.js";
import { WORKSPACE_FOLDER } from "../storage/layout.js";

/** The path with links resolved, as far as it exists. */
export function realPath(path: string): string {
  const absolute = resolve(path);
  const parent = dirname(absolute);
  if (parent === absolute) return absolute;
  return ifPresent(() => realpathSync.native(absolute)) ?? join(realPath(parent), basename(absolute));
}

export const isWithin = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** The nearest folder upwards, below the home folder, that holds `.turnlog` or `.git`; else `folder` itself. */
export function workspaceRoot(folder: string, userHome: string): string {
  const [start, ceiling] = [realPath(folder), realPath(userHome)];
  for (let at = start; at !== ceiling && at !== dirname(at); at = dirname(at)) {
    if (existsSync(join(at, WORKSPACE_FOLDER)) || existsSync(join(at, ".git"))) return at;
  }
  return start;
}
