import { HOOKED_AGENTS } from "../agents/registry.js";
import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { allWorkdirs } from "../catalog/summaries.js";
import type { Owner } from "../files/owner.js";
import type { WorkspaceScope } from "../files/scope.js";
import { withoutWarnings } from "../storage/home.js";
import { readRegistry, recordCheckouts } from "../workspaces/registry.js";
import { isPresent, worktreeAround } from "../workspaces/root.js";

export const workspaceScope = (context: StoreContext, workdir: string, owner?: Owner): WorkspaceScope => ({
  context,
  workdir,
  owner,
  root: context.rootOf(workdir),
  agents: HOOKED_AGENTS,
  exact: Boolean(context.catalog.reach.exact),
  findSession: async (reference) => (await findSession(context, reference)).id,
});

/** Records the repository of every project that is on this machine, while git can still be asked. */
export function recordProjects({ home, catalog, places }: StoreContext): Promise<void> {
  const registry = readRegistry(withoutWarnings(home));
  const folders = [...registry.paths.values(), ...catalog.read(allWorkdirs)].filter(isPresent);
  return recordCheckouts(
    home,
    folders.map((folder) => worktreeAround(folder, places.userHome)),
    registry,
  );
}
