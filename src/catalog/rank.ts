/** Which sessions match a query, and which of their messages show it best. */
import { expression, type Query, wantedMatches } from "./query.js";
import type { Database } from "./sqlite.js";
import { SESSION_SHIFT } from "./text-index.js";

const HITS_PER_SESSION = 3;
/** For the name and title, what was said, what tools did, and the parts of names. */
const WEIGHTS = "6.0, 3.0, 1.0, 0.7";

export interface Ranked {
  id: string;
  /** Where the best records start, best first. Empty if only the name or title matched. */
  offsets: number[];
}

/** Operators apply to whole sessions: the words of `deploy bug` may lie in different messages. */
export function matchingSessions(db: Database, query: Query): Set<string> {
  if (query.op === "match") {
    const numbers = `SELECT DISTINCT rowid >> ${SESSION_SHIFT} FROM text WHERE text MATCH ?`;
    return new Set(db.column<string>("id", `indexed WHERE n IN (${numbers})`, expression(query)));
  }
  if (query.op === "NOT") {
    const dropped = matchingSessions(db, query.drop);
    return new Set([...matchingSessions(db, query.keep)].filter((id) => !dropped.has(id)));
  }
  const sets = query.queries.map((inner) => matchingSessions(db, inner));
  const any = new Set(sets.flatMap((set) => [...set]));
  return query.op === "OR" ? any : new Set([...any].filter((id) => sets.every((set) => set.has(id))));
}

/** The best rows of the best sessions among `ids`, whose order breaks ties. Lower scores are better. */
function bestRows(db: Database, match: string, ids: string[], sessions: number, rowsEach: number) {
  return db.all<{ id: string; row: number; best: number }>(
    `WITH among AS MATERIALIZED (SELECT n, i.id, key FROM json_each(?1) JOIN indexed i ON i.id = value),
       hits AS MATERIALIZED (
         SELECT rowid >> ${SESSION_SHIFT} AS n, rowid & ${2 ** SESSION_SHIFT - 1} AS row, bm25(text, ${WEIGHTS}) AS score
         FROM text WHERE text MATCH ?2),
       top AS MATERIALIZED (
         SELECT n, id, key, best FROM (SELECT n, min(score) AS best FROM hits GROUP BY n) JOIN among USING (n)
         ORDER BY best, key LIMIT CAST(?3 AS INTEGER))
     SELECT id, row, best FROM (
       SELECT id, key, row, best, row_number() OVER (PARTITION BY n ORDER BY row = 0, score, row) AS place
       FROM hits CROSS JOIN top USING (n))
     WHERE place <= ?4 ORDER BY best, key, place`,
    JSON.stringify(ids),
    match,
    sessions,
    rowsEach,
  );
}

/** Sessions that satisfy the query in one message come first, then those that need several. */
export function rank(db: Database, query: Query, ids: string[], limit: number): Ranked[] {
  const rows = new Map<string, number[]>();
  const note = (id: string, row: number) => rows.set(id, [...(rows.get(id) ?? []), row]);
  for (const { id, row } of bestRows(db, expression(query), ids, limit, HITS_PER_SESSION)) note(id, row);
  const together = [...rows.keys()];

  const left = together.length < limit ? ids.filter((id) => !rows.has(id)) : [];
  const scores = new Map<string, number>();
  for (const match of left.length > 0 ? wantedMatches(query) : []) {
    for (const { id, row, best } of bestRows(db, expression(match), left, left.length, 1)) {
      note(id, row);
      scores.set(id, (scores.get(id) ?? 0) + best);
    }
  }
  const apart = [...scores].sort((a, b) => a[1] - b[1]).map(([id]) => id);

  return [...together, ...apart].slice(0, limit).map((id) => ({
    id,
    offsets: [...new Set(rows.get(id))]
      .flatMap((row) => (row > 0 ? [row - 1] : []))
      .slice(0, HITS_PER_SESSION),
  }));
}
