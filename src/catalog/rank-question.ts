/**
 * Ranking sessions by how well they answer a question. No word is required.
 *
 * The index gives each session a score by BM25, with a session as the document and a message as one
 * occurrence, so a short session about the thing beats a huge one that mentions everything. The best
 * sessions' best messages are then read, and `closeness` rewards words that stand together.
 */

import type { Span } from "../model/text.js";
import type { Database } from "../storage/sqlite.js";
import { type MessageFilter, valuesOf } from "./message-filter.js";
import { expression, type Term } from "./query.js";
import { isCommon, MATCHES } from "./rank.js";
import { LABEL } from "./schema.js";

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

export interface Candidate {
  id: string;
  score: number;
  /** How much of the question each message holds, by its offset. */
  messages: Map<number, number>;
}

export interface Candidates {
  /** Best first. */
  sessions: Candidate[];
  /** Each term's share of the question, by how few messages hold it. They add up to 1. */
  shares: number[];
}

type Occurrences = Map<number, Map<number, number>>;

const rarity = (holders: number, all: number) =>
  Math.log(1 + (Math.max(0, all - holders) + 0.5) / (holders + 0.5));
const sum = (values: Iterable<number>) => [...values].reduce((total, value) => total + value, 0);

/** The weight of each message that holds the term, by session and offset. */
function occurrencesOf(
  db: Database,
  term: Term,
  filter: MessageFilter,
  among: Map<number, unknown>,
): Occurrences {
  const match = expression({ op: "match", terms: [term] });
  const found: Occurrences = new Map();
  const note = (match: string, weight: number) => {
    // One flat list of numbers crosses from SQLite fastest.
    const [row] = db.all<{ pairs: string | null }>(
      `SELECT group_concat(n || ',' || at) AS pairs FROM ${MATCHES}`,
      ...valuesOf(filter),
      match,
    );
    const pairs: number[] = JSON.parse(`[${row?.pairs ?? ""}]`);
    for (let index = 0; index < pairs.length; index += 2) {
      const [n = 0, at = 0] = [pairs[index], pairs[index + 1]];
      if (!among.has(n)) continue;
      const messages = found.get(n) ?? new Map<number, number>();
      found.set(n, messages);
      if (!messages.has(at)) messages.set(at, at === LABEL ? LABEL_WEIGHT : weight);
    }
  };
  note(`{talk label}: ${match}`, 1);
  // A word that tools print everywhere tells little, and costs the most to count.
  if (found.size === 0 || !isCommon(db, match)) note(match, TOOL_WEIGHT);
  return found;
}

/** The relevant sessions among `ids`, whose order breaks ties. */
export function candidatesFor(db: Database, terms: Term[], ids: string[], filter: MessageFilter): Candidates {
  const rows = db.column<[n: number, id: string, length: number]>(
    "json_array(n, i.id, max(1, summary ->> 'messages'))",
    "json_each(?) CROSS JOIN indexed i ON i.id = value CROSS JOIN sessions s ON s.id = value",
    JSON.stringify(ids),
  );
  const sessions = new Map(
    rows.map(([n, id, length]) => [n, { id, length, score: 0, messages: new Map<number, number>() }]),
  );
  const allMessages = sum(rows.map(([, , length]) => length));
  const [ofMessages, ofSessions] = [[] as number[], [] as number[]];
  for (const term of terms) {
    const found = occurrencesOf(db, term, filter, sessions);
    const holders = sum(Array.from(found.values(), ({ size }) => size));
    const inMessages = found.size > 0 ? rarity(holders, allMessages) : 0;
    const inSessions = found.size > 0 ? rarity(found.size, rows.length) : 0;
    ofMessages.push(inMessages);
    ofSessions.push(inSessions);
    for (const [n, messages] of found) {
      const session = sessions.get(n);
      if (!session) continue;
      const count = sum(messages.values());
      const relativeLength = (session.length * rows.length) / allMessages;
      session.score +=
        (inSessions * count) / (count + SATURATION * (1 + LENGTH_PENALTY * (relativeLength - 1)));
      for (const [at, weight] of messages)
        if (at !== LABEL) session.messages.set(at, (session.messages.get(at) ?? 0) + weight * inMessages);
    }
  }
  const [whole, wholeMessage] = [sum(ofSessions), sum(ofMessages)];
  const scored = [...sessions.values()].flatMap(({ id, score, messages }) => {
    if (score === 0) return [];
    let best = 0;
    for (const each of messages.values()) best = Math.max(best, each);
    return [{ id, score: score / whole + (BEST_MESSAGE_WEIGHT * best) / wholeMessage, messages }];
  });
  scored.sort((a, b) => b.score - a.score);
  return {
    sessions: scored.filter(({ score }) => score >= RELEVANT * (scored[0]?.score ?? 0)),
    shares: ofMessages.map((each) => each / (wholeMessage || 1)),
  };
}

/** How much of the question stands together at one place in a text, from 0 to 1. `spans` are each term's, in order. */
export function closeness(spans: Span[][], shares: number[]): number {
  let best = 0;
  for (const [centre] of spans.flat()) {
    let score = 0;
    for (const [term, places] of spans.entries()) {
      let distance = Number.POSITIVE_INFINITY;
      for (const [start] of places) {
        distance = Math.min(distance, Math.abs(start - centre));
        if (start >= centre) break;
      }
      score += ((shares[term] ?? 0) * NEAR_CHARS) / (NEAR_CHARS + distance);
    }
    best = Math.max(best, score);
  }
  return best;
}
