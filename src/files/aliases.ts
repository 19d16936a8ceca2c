/**
 * Fits planned changes to a disk that takes several spellings for one name. Changes name exact spellings, so
 * a path may be planned as new although its alias (the same name, spelled differently) is there:
 *
 * 1. If the changes also remove the alias, nothing needs fitting, because removals are applied first.
 * 2. If the alias is a folder that would be removed but for other files in it, the folder is renamed.
 * 3. Any other folder keeps its spelling, and the new paths go inside it.
 * 4. Anything else is a collision.
 */
import { foldName } from "../workspaces/spelling.js";
import { ABSENT, type Change, sameContent, sameState } from "./entries.js";
import type { Ledger } from "./ledger.js";

export interface Collision {
  /** The change that was left out, as it was given. */
  change: Change;
  /** The path that has the name: on disk, or created by another of the changes. */
  alias: string;
  /** The changes that would put the file in the alias's place, if both are files or links on disk. */
  overwrite?: Change[];
}

/** `occupied` has the folders that are not removed only because they hold other files. */
export function fitToDisk(
  ledger: Ledger,
  changes: Change[],
  occupied: Set<string>,
): { changes: Change[]; collisions: Collision[] } {
  const { spellings } = ledger;
  const isNew = ({ before }: Change) => before.kind === "absent";
  const fitted = new Map(changes.filter((change) => !isNew(change)).map((change) => [change.path, change]));
  const collisions: Collision[] = [];
  /** By its planned path, where each new folder's contents go. Null if the folder collided. */
  const folders = new Map<string, string | null>();
  /** The new paths, by folded name. */
  const created = new Map<string, string>();

  for (const change of changes.filter(isNew).sort((a, b) => (a.path < b.path ? -1 : 1))) {
    const { after, at } = change;
    const slash = change.path.lastIndexOf("/");
    const parent = folders.get(change.path.slice(0, Math.max(slash, 0)));
    folders.set(change.path, null);
    if (parent === null) continue;
    const path = parent === undefined ? change.path : parent + change.path.slice(slash);
    const rival = created.get(foldName(path));
    const isTaken = rival !== undefined && (rival === path || spellings.ignoresCase);
    const alias = isTaken ? rival : spellings.onDisk(path);
    const there = fitted.get(alias)?.after ?? (alias === change.path ? ABSENT : ledger.observe(alias));
    const areFolders = there.kind === "folder" && after.kind === "folder";
    const removal = { path: alias, before: fitted.get(alias)?.before ?? there, after: ABSENT, at };

    if (there.kind === "absent" || (areFolders && occupied.has(alias))) {
      if (areFolders) fitted.set(alias, removal);
      fitted.set(path, { ...change, path, before: fitted.get(path)?.before ?? ABSENT });
      created.set(foldName(path), path);
      folders.set(change.path, path);
    } else if (areFolders) folders.set(change.path, alias);
    else if (!sameContent(there, after)) {
      const canOverwrite = !isTaken && [there, after].every(({ kind }) => kind === "file" || kind === "link");
      const overwrite = alias === path ? [{ ...removal, after }] : [removal, { ...change, path }];
      collisions.push({ change, alias, overwrite: canOverwrite ? overwrite : undefined });
    }
  }
  return {
    changes: [...fitted.values()].filter(({ before, after }) => !sameState(before, after)),
    collisions,
  };
}
