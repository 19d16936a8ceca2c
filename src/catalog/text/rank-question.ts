/**
 * Ranks sessions by how well they answer a question. A session need not contain every word.
 *
 * Each session is scored by BM25. The session counts as the document, and each message that has a word counts
 * as one occurrence of it. So a short session on the topic beats a huge one that mentions everything. The
 * caller then reads the best messages of the best sessions, and uses `closeness` to reward words that occur
 * close together.
 */

import type { Span } from "../../model/text.js";
import { type Database, parseStored } from "../../storage/sqlite.js";
import { LABEL } from "../schema.js";
import { type MessageFilter, parametersOf } from "./message-filter.js";
import { expression, type Term } from "./query.js";
import { isCommonQuery, MATCHES } from "./rank.js";

/** The weights of a word in tool output and in a name or title. A word in the conversation has weight 1. */
export const TOOL_WEIGHT = 0.25;
const LABEL_WEIGHT = 2;
/** BM25's `k1` and `b`. */
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.5;
/** The score added to a session whose best message contains every term of the question. */
const BEST_MESSAGE_WEIGHT = 0.5;
/** Sessions that score below this fraction of the best score are dropped, as matching only a stray word. */
const RELEVANT = 0.25;
/** Words this many characters apart, about two sentences, count for half as much as neighbours. */
const NEAR_CHARS = 150;

export interface Candidates {
  /** The relevant sessions' scores, by id, best first. */
  scores: Map<string, number>;
  /** Each term's weight in the question, which is higher for rarer terms. The weights add up to 1. */
  shares: number[];
  /** Returns the offsets of a session's `count` best-matching messages, best first. */
  bestOffsets(id: string, count: number): number[];
}

interface ScoredSession {
  id: string;
  /** The number of messages in the session. */
  length: number;
  score: number;
  /** The text index's rows for the session's messages that contain any term. */
  rows: number[];
}

/** The index rows that contain one term, with the session and the weight of each row. */
interface Occurrences {
  rows: number[];
  sessions: ScoredSession[];
  weights: number[];
}

const rarity = (holders: number, all: number) =>
  Math.log(1 + (Math.max(0, all - holders) + 0.5) / (holders + 0.5));
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function occurrencesOf(
  db: Database,
  term: Term,
  filter: MessageFilter,
  among: Map<number, ScoredSession>,
): Occurrences {
  const match = expression({ op: "match", terms: [term] });
  const found: Occurrences = { rows: [], sessions: [], weights: [] };
  const note = (match: string, weight: number) => {
    // SQLite returns flat lists of numbers fastest. The row number of a name or title is negated.
    const [lists] = db.all<{ rows: string; numbers: string }>(
      `SELECT json_group_array(iif(at = ${LABEL}, -row, row)) AS rows, json_group_array(n) AS numbers FROM ${MATCHES}`,
      ...parametersOf(filter),
      match,
    );
    const rows: number[] = parseStored(lists?.rows ?? "[]");
    const numbers: number[] = parseStored(lists?.numbers ?? "[]");
    const known = new Set(found.rows);
    rows.forEach((row, index) => {
      const session = among.get(numbers[index] ?? 0);
      if (!session || known.has(row)) return;
      found.rows.push(row);
      found.sessions.push(session);
      found.weights.push(row < 0 ? LABEL_WEIGHT : weight);
    });
  };
  note(`{talk label}: ${match}`, 1);
  // Skip tool output for a very common word, unless the word occurs nowhere else. Such a word means little in
  // tool output, and is slow to count there.
  if (found.rows.length === 0 || !isCommonQuery(db, match)) note(match, TOOL_WEIGHT);
  return found;
}

/** Adds one term's BM25 score to each session that contains it. Returns the term's highest possible score. */
function scoreSessions({ sessions, weights }: Occurrences, all: number, meanLength: number): number {
  const counts = new Map<ScoredSession, number>();
  sessions.forEach((session, index) => {
    counts.set(session, (counts.get(session) ?? 0) + (weights[index] ?? 0));
  });
  const worth = rarity(counts.size, all);
  for (const [session, count] of counts) {
    const damping = SATURATION * (1 + LENGTH_PENALTY * (session.length / meanLength - 1));
    session.score += (worth * count) / (count + damping);
  }
  return worth;
}

/** Adds one term's score to each matching message in `byRow`. Returns the term's score at weight 1. */
function scoreMessages({ rows, sessions, weights }: Occurrences, all: number, byRow: Float64Array): number {
  const worth = rarity(rows.length, all);
  rows.forEach((row, index) => {
    if (row < 0) return;
    if (byRow[row] === 0) sessions[index]?.rows.push(row);
    byRow[row] = (byRow[row] ?? 0) + (weights[index] ?? 0) * worth;
  });
  return worth;
}

/** Scores the sessions among `ids`, whose order breaks ties. */
export function candidatesFor(db: Database, terms: Term[], ids: string[], filter: MessageFilter): Candidates {
  const among = new Map<number, ScoredSession>(
    db
      .column<[n: number, id: string, length: number]>(
        "json_array(n, i.id, max(1, summary ->> 'messages'))",
        "json_each(?) CROSS JOIN indexed i ON i.id = value CROSS JOIN sessions s ON s.id = value",
        JSON.stringify(ids),
      )
      .map(([n, id, length]) => [n, { id, length, score: 0, rows: [] }]),
  );
  const sessions = [...among.values()];
  const allMessages = sum(sessions.map(({ length }) => length));
  const [lastRow] = db.column<number | null>("last", "(SELECT max(row) AS last FROM places)");
  const byRow = new Float64Array((lastRow ?? 0) + 1);

  let ofSessions = 0;
  const ofMessages = terms.map((term) => {
    const found = occurrencesOf(db, term, filter, among);
    if (found.rows.length === 0) return 0;
    ofSessions += scoreSessions(found, among.size, allMessages / among.size);
    return scoreMessages(found, allMessages, byRow);
  });
  const whole = sum(ofMessages);
  const scored = sessions.filter(({ score }) => score > 0);
  for (const session of scored) {
    const best = session.rows.reduce((most, row) => Math.max(most, byRow[row] ?? 0), 0);
    session.score = session.score / ofSessions + (BEST_MESSAGE_WEIGHT * best) / whole;
  }
  scored.sort((a, b) => b.score - a.score);
  const least = RELEVANT * (scored[0]?.score ?? 0);
  const rowsOf = new Map(scored.map(({ id, rows }) => [id, rows]));
  return {
    scores: new Map(scored.flatMap(({ id, score }) => (score >= least ? [[id, score]] : []))),
    shares: ofMessages.map((each) => each / (whole || 1)),
    bestOffsets: (id, count) =>
      db
        .column<[row: number, at: number]>(
          "json_array(row, at)",
          "json_each(?) CROSS JOIN places ON row = value",
          JSON.stringify(rowsOf.get(id) ?? []),
        )
        .sort((a, b) => (byRow[b[0]] ?? 0) - (byRow[a[0]] ?? 0) || a[1] - b[1])
        .slice(0, count)
        .map(([, at]) => at),
  };
}

/** Scores, from 0 to 1, how much of the question occurs close together. `spans` has each term's matches. */
export function closeness(spans: Span[][], shares: number[]): number {
  const centres = spans.flatMap((places) => places.map(([start]) => start)).sort((a, b) => a - b);
  const scores = centres.map(() => 0);
  spans.forEach((places, term) => {
    const distance = (place: number, centre: number) =>
      Math.abs((places[place]?.[0] ?? Number.POSITIVE_INFINITY) - centre);
    let nearest = 0;
    centres.forEach((centre, index) => {
      while (distance(nearest + 1, centre) < distance(nearest, centre)) nearest++;
      const gain = ((shares[term] ?? 0) * NEAR_CHARS) / (NEAR_CHARS + distance(nearest, centre));
      scores[index] = (scores[index] ?? 0) + gain;
    });
  });
  return scores.reduce((best, score) => Math.max(best, score), 0);
}
