import { relative, sep } from "node:path";
import { WORKSPACE_FOLDER } from "../storage/layout.js";
import { isWithin } from "../workspaces/root.js";
import type { Ledger } from "./ledger.js";

/** Returns a real path relative to the workspace root, with a `refusal` if checkpoints cannot cover it. */
export function ledgerPath(root: string, real: string): { path: string; refusal?: string } {
  if (real === root || !isWithin(real, root))
    return { path: real, refusal: `it is outside the workspace ${root}` };
  const parts = relative(root, real).split(sep);
  const own = parts.find((part) => part.toLowerCase() === ".git" || part.toLowerCase() === WORKSPACE_FOLDER);
  return { path: parts.join("/"), refusal: own && `it is inside ${own}` };
}

/** Like `ledgerPath`, but also refuses a path that contains a secret that was purged from the store. */
export function writablePath(
  { checkout, spellings, storedName }: Ledger,
  real: string,
): ReturnType<typeof ledgerPath> {
  const { path: given, refusal } = ledgerPath(checkout.root, real);
  const path = refusal ? given : spellings.onDisk(given);
  const stored = storedName(path);
  if (refusal) return { path: stored, refusal: storedName(refusal) };
  return stored === path
    ? { path }
    : { path: stored, refusal: "it is at a path that holds a scrubbed secret" };
}
