/** Adds cost estimates and the list of changed files to a session's summary. */
import type { StoreContext } from "../catalog/store-context.js";
import { sameState } from "../files/entries.js";
import type { Summary } from "../model/summary.js";
import { totalTokens } from "../model/usage.js";
import { type ChangedFile, kindOf } from "./review/changed-files.js";
import { standingChanges, workOfSession } from "./review/find-work.js";
import { byPath } from "./review/net.js";
import { replayEdits } from "./review/replay-edits.js";

export interface Inspection extends Summary {
  /**
   * With `details`: the files that the session and its descendants changed in the current workspace or, if
   * they changed none here, in the session's own workspace.
   */
  files?: Pick<ChangedFile, "path" | "change">[];
}

async function filesOf(context: StoreContext, session: string): Promise<Inspection["files"]> {
  const { writes, edits, blobs } = await workOfSession(context, session, context.rootOf(), { quick: true });
  const { whole, partly } = replayEdits(edits, blobs);
  const files = new Map(partly.map(({ path, change }) => [path, change]));
  for (const [path, own] of [...byPath(whole), ...byPath(standingChanges(writes))]) {
    const before = own[0]?.before;
    const after = own.at(-1)?.after;
    if (before && after && !sameState(before, after)) files.set(path, kindOf({ before, after }));
  }
  return Array.from(files, ([path, change]) => ({ path, change })).sort((a, b) => (a.path < b.path ? -1 : 1));
}

async function priced(context: StoreContext, session: Summary): Promise<Summary> {
  const { usage, inheritedUsage } = session;
  if (inheritedUsage || (usage.costUsd === null && totalTokens(usage) > 0))
    return (await import("./usage.js")).withEstimates(context, session);
  return { ...session, usage: { ...usage, estimatedUsd: usage.costUsd, unpricedRequests: 0 } };
}

export const withDetails = async (context: StoreContext, session: Summary): Promise<Inspection> => ({
  ...(await priced(context, session)),
  files: context.storage.isOnDisk ? await filesOf(context, session.id) : [],
});
