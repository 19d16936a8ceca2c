import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { isPresent } from "../workspaces/root.js";
import { Session } from "./session.js";

/** Opens a session for one change. It does not show as running meanwhile, and its status stays as it was. */
export async function withSession<T>(
  context: StoreContext,
  reference: string,
  work: (session: Session) => Promise<T>,
  { leavesFiles = false } = {},
): Promise<T> {
  const { id, workdir: own } = await findSession(context, reference);
  const workdir = own && isPresent(own) ? own : context.cwd;
  const settings = await context.settings(workdir);
  // Deleting a session looks for its handoffs in its own folder, and in the workspaces that the store knows.
  if (leavesFiles && workdir !== own) await registerWorkspace(context.home, context.rootOf(workdir));
  const session = new Session(context, await TranscriptWriter.open(context.home, id), settings, workdir);
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}
