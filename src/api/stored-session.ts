import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkoutOf, sessionInScope } from "../files/scope.js";
import { scopeOfHooked, writtenInLastTurns } from "../files/undo/rewind.js";
import { takeBack } from "../files/undo/take-back.js";
import { checkOptions } from "../model/options.js";
import { REWIND_OPTIONS, type RewindOptions, type Rewound } from "../operations/rewind.js";
import { workspaceScope } from "../operations/workspace-scope.js";
import { findTranscript } from "../sessions/transcript.js";
import { registerWorkspace } from "../workspaces/registry.js";
import { isPresent } from "../workspaces/root.js";
import { Session } from "./session.js";

/**
 * Runs `work` on a session, opening it for the call unless this store already has it open. A session opened
 * for the call does not show as running, and keeps its status.
 */
export async function withSession<T>(
  context: StoreContext,
  reference: string,
  work: (session: Session) => Promise<T>,
  { leavesFiles = false } = {},
): Promise<T> {
  const { id, workdir: own, scope } = await context.storage.find(reference);
  const open = context.sessions.get(id);
  if (open instanceof Session && open.isOpen) return work(open);
  const hasFolder = context.storage.isOnDisk && (scope === null || (own !== null && isPresent(own)));
  const workdir = own && isPresent(own) ? own : context.cwd;
  const settings = await context.storedSettings({ workdir: own, scope });
  // Register the folder that stands in for the session's own, so that a delete finds the files left there.
  if (leavesFiles && hasFolder && workdir !== own)
    await registerWorkspace(context.home, context.rootOf(workdir));
  const transcript = await context.storage.open(id);
  const session = new Session(context, transcript, settings, hasFolder ? workdir : undefined, { lent: true });
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}

export async function rewindStored(
  context: StoreContext,
  reference: string,
  options: RewindOptions,
): Promise<Rewound> {
  checkOptions("rewind", REWIND_OPTIONS, options);
  const { turns = 1 } = options;
  const here = workspaceScope(context, context.cwd);
  const id = (await sessionInScope(here, { session: reference })) ?? reference;
  const summary = findTranscript(context.home, id) && (await findSession(context, id));
  if (summary?.source === "turnlog") return withSession(context, id, (session) => session.rewind(options));

  const scope = await scopeOfHooked(here, id, summary?.workdir);
  const includes = await writtenInLastTurns(await checkoutOf(scope), id, turns);
  return {
    dropped: null,
    files: await takeBack(scope, { action: "rewind", session: id, includes }, options),
  };
}
