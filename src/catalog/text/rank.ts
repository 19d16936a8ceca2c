/** Finds the sessions that match a keyword query, and ranks them and their messages. */

import type { Database } from "../../storage/sqlite.js";
import { LABEL } from "../schema.js";
import { type MessageFilter, PASSES, parametersOf } from "./message-filter.js";
import { expression, type Query, wantedMatches } from "./query.js";

export const HITS_PER_SESSION = 3;
const COMMON_ROWS = 20_000;
/** The BM25 weights of the index's columns: tool activity, conversation, and name or title. */
const WEIGHTS = "1.0, 3.0, 6.0";
/** SQL for the rows that match the query in parameter 4, and pass the message filter in parameters 1 to 3. */
export const MATCHES = `text CROSS JOIN places ON places.row = text.rowid WHERE text MATCH ?4 AND ${PASSES}`;

export interface Ranked {
  id: string;
  /** The offsets of the best records, best first. Empty if only the name or title matched. */
  offsets: number[];
}

export interface Wanted {
  messages: MessageFilter;
  /** The most sessions to return, each with up to `hits` messages. */
  limit: number;
  hits: number;
}

/** Returns the ids of matching sessions. Operators span a session: `a b` may match in different messages. */
export function matchingSessions(db: Database, query: Query, messages: MessageFilter): Set<string> {
  if (query.op === "match") {
    const from = `indexed WHERE n IN (SELECT n FROM ${MATCHES})`;
    return new Set(db.column<string>("id", from, ...parametersOf(messages), expression(query)));
  }
  if (query.op === "NOT") {
    const dropped = matchingSessions(db, query.drop, messages);
    return new Set([...matchingSessions(db, query.keep, messages)].filter((id) => !dropped.has(id)));
  }
  const sets = query.queries.map((inner) => matchingSessions(db, inner, messages));
  const any = new Set(sets.flatMap((set) => [...set]));
  return query.op === "OR" ? any : new Set([...any].filter((id) => sets.every((set) => set.has(id))));
}

const SCORED = `SELECT rowid AS row, bm25(text, ${WEIGHTS}) AS score FROM text WHERE text MATCH ?4`;
const SHORTLIST = `${SCORED} ORDER BY score LIMIT 2000`;

/** Returns the best rows of the best sessions in `ids`, whose order breaks ties. Lower scores are better. */
function bestRows(
  db: Database,
  match: string,
  ids: string[],
  { messages, limit, hits }: Wanted,
  scored = SCORED,
) {
  return db.all<{ id: string; at: number; best: number }>(
    `WITH among AS MATERIALIZED (SELECT n, i.id, key FROM json_each(?5) JOIN indexed i ON i.id = value),
       hits AS MATERIALIZED (SELECT n, at, score FROM (${scored}) CROSS JOIN places USING (row) WHERE ${PASSES}),
       top AS MATERIALIZED (
         SELECT n, id, key, best FROM (SELECT n, min(score) AS best FROM hits GROUP BY n) JOIN among USING (n)
         ORDER BY best, key LIMIT CAST(?6 AS INTEGER))
     SELECT id, at, best FROM (
       SELECT id, key, at, best, row_number() OVER (PARTITION BY n ORDER BY at = ${LABEL}, score, at) AS place
       FROM hits CROSS JOIN top USING (n))
     WHERE place <= ?7 ORDER BY best, key, place`,
    ...parametersOf(messages),
    match,
    JSON.stringify(ids),
    limit,
    hits,
  );
}

export const isCommonQuery = (db: Database, match: string): boolean =>
  db.all(`SELECT 1 FROM text WHERE text MATCH ? LIMIT 1 OFFSET ${COMMON_ROWS}`, match).length > 0;

/**
 * Like `bestRows`, but for a very common query, first tries only the conversation, names and titles, because
 * ranking every matching row is slow.
 */
function bestMessages(db: Database, match: string, ids: string[], wanted: Wanted) {
  const said =
    wanted.hits <= HITS_PER_SESSION && isCommonQuery(db, match)
      ? bestRows(db, `{talk label}: (${match})`, ids, wanted, SHORTLIST)
      : [];
  const enough = new Set(said.map(({ id }) => id)).size === Math.min(wanted.limit, ids.length);
  return enough ? said : bestRows(db, match, ids, wanted);
}

/** Ranks sessions: first those that satisfy the query in one message, then those that need several. */
export function rank(db: Database, query: Query, ids: string[], wanted: Wanted): Ranked[] {
  const { limit, hits } = wanted;
  const rows = new Map<string, number[]>();
  const note = (id: string, at: number) => rows.set(id, [...(rows.get(id) ?? []), at]);
  for (const { id, at } of bestMessages(db, expression(query), ids, wanted)) note(id, at);
  const together = [...rows.keys()];

  const left = together.length < limit ? ids.filter((id) => !rows.has(id)) : [];
  const scores = new Map<string, number>();
  for (const match of left.length > 0 ? wantedMatches(query) : []) {
    const bestOfEach = { ...wanted, limit: left.length, hits: 1 };
    for (const { id, at, best } of bestRows(db, expression(match), left, bestOfEach)) {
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
