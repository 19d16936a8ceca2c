import { HOOKED_AGENTS } from "../agents/registry.js";
import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Owner } from "../files/owner.js";
import type { WorkspaceScope } from "../files/scope.js";

export const workspaceScope = (context: StoreContext, workdir: string, owner?: Owner): WorkspaceScope => ({
  context,
  workdir,
  owner,
  root: context.rootOf(workdir),
  agents: HOOKED_AGENTS,
  exact: Boolean(context.catalog.reach.exact),
  findSession: async (reference) => (await findSession(context, reference)).id,
});
