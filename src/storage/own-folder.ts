import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { writeAtomically } from "./files.js";
import type { Home } from "./home.js";
import { workspaceLayout } from "./layout.js";

/**
 * Creates a workspace's `.turnlog` folder, and `inner` within it. Returns false if either exists and is not a
 * real folder: a cloned repository could have put a link there to make turnlog write somewhere else.
 */
export function makeOwnFolder(home: Home, root: string, inner?: string): boolean {
  const { folder, gitignore } = workspaceLayout(root);
  for (const path of inner ? [folder, inner] : [folder]) {
    if (!lstatSync(path, { throwIfNoEntry: false })) mkdirSync(path, { recursive: true, mode: 0o700 });
    if (lstatSync(path).isDirectory()) continue;
    home.warn({ code: "skipped", message: `${path} is not a folder, so nothing is kept there. Remove it.` });
    return false;
  }
  if (!existsSync(gitignore)) writeAtomically(gitignore, "*\n", { flush: false });
  return true;
}
