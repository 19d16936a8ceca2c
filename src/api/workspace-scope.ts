import { HOOKED_AGENTS } from "../agents/registry.js";
import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Owner } from "../checkpoints/owner.js";
import type { WorkspaceScope } from "../checkpoints/scope.js";
export const workspaceScope = (context: StoreContext, workdir: string, owner?: Owner): WorkspaceScope => ({
  context,
  workdir,
  owner,
  root: context.rootOf(workdir),
  agents: HOOKED_AGENTS,
  exact: context.catalog.reach.exact,
  findSession: async (reference) => (await findSession(context, reference)).id,
});
