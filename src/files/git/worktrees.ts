import { readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { ifPresent, namesIn } from "../../storage/files.js";
import { realPath } from "../../workspaces/root.js";
import { gitFolders } from "./refs.js";

/** Returns the folders of all worktrees of this repository, including removed ones not yet pruned. */
export function worktreesOf(worktree: string): string[] {
  const shared = gitFolders(worktree)?.shared;
  if (shared === undefined) return [];
  const linked = namesIn(join(shared, "worktrees")).flatMap((name) => {
    const own = join(shared, "worktrees", name);
    const dotGit = ifPresent(() => readFileSync(join(own, "gitdir"), "utf8"))?.trim();
    return dotGit ? [dirname(resolve(own, dotGit))] : [];
  });
  // A bare repository has no main worktree.
  const main = basename(shared) === ".git" ? [dirname(shared)] : [];
  return [...new Set([worktree, ...main, ...linked].map(realPath))];
}
