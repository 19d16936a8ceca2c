import { lstatSync, readlinkSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { ifPresent } from "../storage/files.js";
import { WORKSPACE_FOLDER } from "../storage/layout.js";
import { isWithin, realPath } from "../workspaces/root.js";

const MAX_LINKS = 40;

/** The file that a write to `path` would reach, even through a link whose target does not exist yet. */
export function writeTarget(path: string): string {
  let real = realPath(path);
  for (let hops = 0; hops < MAX_LINKS && ifPresent(() => lstatSync(real))?.isSymbolicLink(); hops++) {
    real = realPath(resolve(dirname(real), readlinkSync(real)));
  }
  return real;
}

/** A real path as the ledger names it, or why checkpoints do not cover it. */
export function ledgerPath(root: string, real: string): { path: string; refusal?: string } {
  if (real === root || !isWithin(real, root))
    return { path: real, refusal: `it is outside the workspace ${root}` };
  const parts = relative(root, real).split(sep);
  const own = parts.find((part) => part.toLowerCase() === ".git" || part.toLowerCase() === WORKSPACE_FOLDER);
  return { path: parts.join("/"), refusal: own && `it is inside ${own}` };
}
