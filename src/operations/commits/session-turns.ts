/** Reads a session's turns, each with its prompt and the requests of the session and its subagents. */
import { descendantIds } from "../../catalog/choose.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { summariesOf } from "../../catalog/summaries.js";
import { requestsOf, timeOf } from "../../catalog/usage-index.js";
import type { Summary } from "../../model/summary.js";
import type { Turn } from "../../model/turns.js";
import { loadFold } from "../../sessions/fold.js";
import { recordsBackwards, transcriptFile } from "../../sessions/transcript.js";
import { turnsBackwards } from "../../sessions/turns.js";
import type { UsageRow } from "../../sessions/usage/tally.js";

export interface PaidTurn extends Turn {
  time: string;
  requests: UsageRow[];
}

export interface SessionTurns {
  summary: Summary;
  /** Newest first. Dropped turns are included, since they were paid for and their edits may stand. */
  turns: PaidTurn[];
}

/** Returns undefined if the session is not in the store, or is outside the context's scope. */
export function readTurns({ home, catalog, scope }: StoreContext, id: string): SessionTurns | undefined {
  const [summary, ...subagents] = catalog.readChecked((db) =>
    summariesOf(db, [id, ...descendantIds(db, id)]),
  );
  if (summary?.id !== id || (scope !== undefined && summary.scope !== scope)) return undefined;
  const file = transcriptFile(home, id, summary.format);
  const found = turnsBackwards(recordsBackwards(file, home), loadFold(home, file).state.turns);
  const turns = Array.from(found, (turn): PaidTurn => ({ ...turn, requests: [] }));
  for (const request of requestsOf(home, summary))
    turns.find(({ seq }) => seq <= request.seq)?.requests.push(request);
  for (const request of subagents.flatMap((subagent) => requestsOf(home, subagent)))
    turns.find(({ time }) => Date.parse(time) <= timeOf(request))?.requests.push(request);
  return { summary, turns };
}
