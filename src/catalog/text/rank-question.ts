/**
 * Ranking sessions by how well they answer a question. No word is required.
 *
 * The index gives each session a score by BM25, with a session as the document and a message as one
 * occurrence, so a short session about the thing beats a huge one that mentions everything. The best
 * sessions' best messages are then read, and `closeness` rewards words that stand together.
 */

import type { Span } from "../../model/text.js";
import { type Database, parseStored } from "../../storage/sqlite.js";
import { LABEL } from "../schema.js";
import { type MessageFilter, parametersOf } from "./message-filter.js";
import { expression, type Term } from "./query.js";
import { isCommonQuery, MATCHES } from "./rank.js";

/** What a word counts for in tool output and in a name or title, where in what was said it counts for 1. */
export const TOOL_WEIGHT = 0.25;
const LABEL_WEIGHT = 2;
/** BM25's `k1` and `b`. */
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.5;
/** What a session's best message adds to its score, if it holds the whole question. */
const BEST_MESSAGE_WEIGHT = 0.5;
/** A session that scores less than this share of the best has only a stray word in common with the question. */
const RELEVANT = 0.25;
/** Words this many characters apart, about two sentences, count for half as much as neighbours. */
const NEAR_CHARS = 150;

export interface Candidates {
  /** The relevant sessions' scores, by id, best first. */
  scores: Map<string, number>;
  /** Each term's share of the question, by how few messages hold it. They add up to 1. */
  shares: number[];
  /** Where a session's messages start that hold the most of the question, best first. */
  bestOffsets(id: string, count: number): number[];
}

interface ScoredSession {
  id: string;
  /** How many messages it has. */
  length: number;
  score: number;
  /** Its rows that hold any term. */
  rows: number[];
}

/** The rows that hold one term, with the session and the weight of each. */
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
    // Flat lists of numbers cross from SQLite fastest. A name or title has its row negated.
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
  // A word that tools print everywhere tells little, and costs the most to count.
  if (found.rows.length === 0 || !isCommonQuery(db, match)) note(match, TOOL_WEIGHT);
  return found;
}

/** Adds one term's BM25 score to each session that holds it, and gives the most that it could have added. */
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

/** Adds one term's score to each message that holds it, in `byRow`, and gives what it adds to one that says it. */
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

/** How much of the question stands together at one place in a text, from 0 to 1. `spans` are each term's, in order. */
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
