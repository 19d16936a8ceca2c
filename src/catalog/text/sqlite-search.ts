/** A search's queries on the SQLite index of a store on disk. */

import type { Summary } from "../../model/summary.js";
import { readRecords, recordsAt, transcriptFile } from "../../sessions/transcript.js";
import { ifPresent } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import type { Database } from "../../storage/sqlite.js";
import { parseStored } from "../../storage/sqlite.js";
import type { Catalog } from "../catalog.js";
import { choose } from "../choose.js";
import { LABEL } from "../schema.js";
import { allLabels, summariesOf, warnOfDamage } from "../summaries.js";
import type { MessageFilter } from "./message-filter.js";
import { PASSES, parametersOf, TIME } from "./message-filter.js";
import type { Query, Term } from "./query.js";
import { spellingsOf } from "./query.js";
import { HITS_PER_SESSION } from "./rank.js";
import type { SearchedSession } from "./relevance.js";
import type {
  BestRow,
  MatchingRows,
  Searched,
  SearchedRecord,
  SearchIndex,
  TextSearch,
  Wanted,
} from "./search-index.js";
import { COMMON_ROWS } from "./search-index.js";
import { searchedBlobs, searchedRecords } from "./searchable.js";
import { refreshText } from "./text-index.js";
import { wordsOf } from "./words.js";

/** The BM25 weights of the index's columns: tool activity, conversation, and name or title. */
const WEIGHTS = "1.0, 3.0, 6.0";
/** SQL for the rows that match the query in parameter 4, and pass the message filter in parameters 1 to 3. */
export const MATCHES = `text CROSS JOIN places ON places.row = text.rowid WHERE text MATCH ?4 AND ${PASSES}`;
/** A word's messages are counted up to this number, and estimated beyond it. */
const SAMPLE_ROWS = 64;

const phrase = (words: string[], prefix: boolean) => `"${words.join(" ")}"${prefix ? "*" : ""}`;

function termExpression(term: Term): string {
  const { phrases, signed } = spellingsOf(term);
  const spellings = phrases.map((words) => phrase(words, term.prefix));
  return `((${spellings.join(" OR ")})${signed.map((word) => ` AND "${word}"`).join("")})`;
}

/**
 * Builds the FTS5 expression that matches the messages which satisfy the query by themselves. The part after
 * a `NOT` is left out, because `matchingSessions` applies it to whole sessions.
 */
function expression(query: Query): string {
  if (query.op === "NOT") return expression(query.keep);
  if (query.op !== "match") return `(${query.queries.map(expression).join(` ${query.op} `)})`;
  if (query.near === undefined) return query.terms.map(termExpression).join(" AND ");
  return `NEAR(${query.terms.map(({ text, prefix }) => phrase(wordsOf(text), prefix)).join(" ")}, ${query.near})`;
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
  return db.all<BestRow>(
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

const isCommonQuery = (db: Database, match: string): boolean =>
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

/** Estimates how many messages have a word, from how far into the index its first few occurrences reach. */
function estimateRows(db: Database, word: string, lastRow: number): number {
  const [{ count, reached } = { count: 0, reached: 0 }] = db.all<{ count: number; reached: number }>(
    `SELECT count(*) AS count, max(rowid) AS reached FROM (SELECT rowid FROM text WHERE text MATCH ? LIMIT ${SAMPLE_ROWS})`,
    `"${word}"`,
  );
  return count < SAMPLE_ROWS ? count : (count * lastRow) / reached;
}

function matchingRows(
  db: Database,
  sessions: Map<number, SearchedSession>,
  messages: MessageFilter,
  match: string,
): MatchingRows {
  // SQLite returns flat lists of numbers fastest, so each session's number and role are packed into one.
  const [lists] = db.all<{ rows: string; packed: string }>(
    `SELECT json_group_array(iif(at = ${LABEL}, -row, row)) AS rows, json_group_array(n << 2 | role) AS packed
     FROM ${MATCHES}`,
    ...parametersOf(messages),
    match,
  );
  const packed: number[] = parseStored(lists?.packed ?? "[]");
  const found: MatchingRows = { rows: [], sessions: [], roles: [] };
  parseStored<number[]>(lists?.rows ?? "[]").forEach((row, index) => {
    const both = packed[index] ?? 0;
    const session = sessions.get(Math.floor(both / 4));
    if (!session) return;
    found.rows.push(row);
    found.sessions.push(session);
    found.roles.push(both % 4);
  });
  return found;
}

export function searchedPart(db: Database, ids: string[], messages: MessageFilter): Searched {
  const numbered = db.column<[n: number, id: string, length: number]>(
    "json_array(n, i.id, max(1, summary ->> 'messages'))",
    "json_each(?) CROSS JOIN indexed i ON i.id = value CROSS JOIN sessions s ON s.id = value",
    JSON.stringify(ids),
  );
  const sessions = new Map(numbered.map(([n, id, length]) => [n, { id, length }]));
  const lastRow = db.column<number | null>("last", "(SELECT max(row) AS last FROM places)")[0] ?? 0;
  return {
    sessions: [...sessions.values()],
    lastRow,
    matches: (match, saidOnly) =>
      matchingRows(db, sessions, messages, `${saidOnly ? "{talk label}: " : ""}${expression(match)}`),
    isCommon: (match) => isCommonQuery(db, expression(match)),
    countRows: (words) => new Map(words.map((word) => [word, estimateRows(db, word, lastRow)])),
    wordsStarting(start, longest) {
      db.exec("CREATE VIRTUAL TABLE IF NOT EXISTS temp.vocabulary USING fts5vocab(store, text, row)");
      const from =
        "temp.vocabulary WHERE term >= ?1 AND term < ?1 || '{' AND length(term) <= ?2 AND term NOT GLOB '*[^a-z]*'";
      return db.column<string>("term", from, start, longest);
    },
    placesOf: (rows, field) =>
      db.column(
        `json_array(row, ${field === "at" ? "at" : TIME})`,
        "json_each(?) CROSS JOIN places ON row = value",
        JSON.stringify(rows),
      ),
  };
}

function indexIn(db: Database): SearchIndex {
  return {
    choose: (filter, options) => choose(db, filter, options),
    summaries(ids) {
      const unreadable = new Set(db.column<string>("id", "sessions WHERE NOT readable"));
      return summariesOf(db, ids).filter(({ id }) => !unreadable.has(id));
    },
    labels: () => allLabels(db),
    sessionsWith: (match, messages) =>
      db.column<string>(
        "id",
        `indexed WHERE n IN (SELECT n FROM ${MATCHES})`,
        ...parametersOf(messages),
        expression(match),
      ),
    bestRows: (query, ids, wanted) => bestMessages(db, expression(query), ids, wanted),
    searched: (ids, messages) => searchedPart(db, ids, messages),
  };
}

function messagesAt(home: Home, session: Summary, offsets: number[]): SearchedRecord[] {
  const records = ifPresent(() => recordsAt(home, transcriptFile(home, session.id, session.format), offsets));
  if (records && records.length < offsets.length) {
    const message = `A match in session ${session.id} is damaged, and cannot be shown.`;
    home.warn({ code: "damage", message, hint: "doctor" });
  }
  return [...searchedRecords(records ?? [], searchedBlobs(home))];
}

/** `onProgress` is told how far the index has got, if it must first catch up with the transcripts. */
export function sqliteSearch(
  home: Home,
  catalog: Catalog,
  onProgress?: (done: number, total: number) => void,
): TextSearch {
  return {
    async read(work, options) {
      if (options?.labelsOnly) return catalog.read((db) => work(indexIn(db)));
      return catalog.read(
        (db) => {
          refreshText(home, db, onProgress);
          warnOfDamage(home, db);
          return work(indexIn(db));
        },
        { writes: true },
      );
    },
    messagesAt: async (wanted) => wanted.map(({ session, offsets }) => messagesAt(home, session, offsets)),
    async scan({ id, format, rereadAt }, messages, work) {
      const records = readRecords(home, transcriptFile(home, id, format), rereadAt ?? 0);
      return ifPresent(() => work(searchedRecords(records, searchedBlobs(home), messages)));
    },
  };
}
