import { relative, sep } from "node:path";
import { WORKSPACE_FOLDER } from "../storage/layout.js";
import { isWithin } from "../workspaces/root.js";
import type { Ledger } from "./ledger.js";

/** A real path as the ledger names it, or why checkpoints do not cover it. */
export function ledgerPath(root: string, real: string): { path: string; refusal?: string } {
  if (real === root || !isWithin(real, root))
    return { path: real, refusal: `it is outside the workspace ${root}` };
  const parts = relative(root, real).split(sep);
  const own = parts.find((part) => part.toLowerCase() === ".git" || part.toLowerCase() === WORKSPACE_FOLDER);
  return { path: parts.join("/"), refusal: own && `it is inside ${own}` };
}

/** `ledgerPath` for a file that is about to be written. A name must not bring a scrubbed secret back into the store. */
export function writablePath({ checkout, storedName }: Ledger, real: string): ReturnType<typeof ledgerPath> {
  const { path, refusal } = ledgerPath(checkout.root, real);
  const stored = storedName(path);
  if (refusal) return { path: stored, refusal: storedName(refusal) };
  return stored === path
    ? { path }
    : { path: stored, refusal: "it is at a path that holds a scrubbed secret" };
}
