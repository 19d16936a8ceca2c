/** Finds the sessions that match a keyword query, and ranks them and their messages. */

import { LABEL } from "../schema.js";
import type { MessageFilter } from "./message-filter.js";
import { type Query, wantedMatches } from "./query.js";
import type { SearchIndex, Wanted } from "./search-index.js";

export const HITS_PER_SESSION = 3;

export interface Ranked {
  id: string;
  /** The places of the best records, best first. Empty if only the name or title matched. */
  offsets: number[];
}

/** Returns the ids of matching sessions. Operators span a session: `a b` may match in different messages. */
export function matchingSessions(index: SearchIndex, query: Query, messages: MessageFilter): Set<string> {
  if (query.op === "match") return new Set(index.sessionsWith(query, messages));
  if (query.op === "NOT") {
    const dropped = matchingSessions(index, query.drop, messages);
    return new Set([...matchingSessions(index, query.keep, messages)].filter((id) => !dropped.has(id)));
  }
  const sets = query.queries.map((inner) => matchingSessions(index, inner, messages));
  const any = new Set(sets.flatMap((set) => [...set]));
  return query.op === "OR" ? any : new Set([...any].filter((id) => sets.every((set) => set.has(id))));
}

/** Ranks sessions: first those that satisfy the query in one message, then those that need several. */
export function rank(index: SearchIndex, query: Query, ids: string[], wanted: Wanted): Ranked[] {
  const { limit, hits } = wanted;
  const rows = new Map<string, number[]>();
  const note = (id: string, at: number) => rows.set(id, [...(rows.get(id) ?? []), at]);
  for (const { id, at } of index.bestRows(query, ids, wanted)) note(id, at);
  const together = [...rows.keys()];

  const left = together.length < limit ? ids.filter((id) => !rows.has(id)) : [];
  const scores = new Map<string, number>();
  for (const match of left.length > 0 ? wantedMatches(query) : []) {
    const bestOfEach = { ...wanted, limit: left.length, hits: 1 };
    for (const { id, at, best } of index.bestRows(match, left, bestOfEach)) {
      note(id, at);
      scores.set(id, (scores.get(id) ?? 0) + best);
    }
  }
  const apart = [...scores].sort((a, b) => a[1] - b[1]).map(([id]) => id);

  return [...together, ...apart].slice(0, limit).map((id) => ({
    id,
    offsets: [...new Set(rows.get(id))].filter((at) => at !== LABEL).slice(0, hits),
  }));
}
