/**
 * Scores sessions against a question or a pasted text. A session need not contain every term. Nothing here knows
 * the index: the caller says where each term occurs.
 *
 * Each session is scored by BM25. The session counts as the document, and each message that has a term counts
 * as one occurrence of it. So a short session on the topic beats a huge one that mentions everything. A session
 * gains too from its best message, by the share of the terms that this one message has.
 */

import type { Span } from "../../model/text.js";

/** Words this many characters apart, about two sentences, count for half as much as neighbours. */
const NEAR_CHARS = 150;

export interface Tuning {
  /** BM25's `k1` and `b`. */
  saturation: number;
  lengthPenalty: number;
  /** The score added to a session whose best message contains every term. */
  bestMessage: number;
  /** The least weight of an occurrence within its message, however little it counts for the session. */
  leastInMessage: number;
  /** How much a name or title counts as the session's best message. */
  label: number;
}

export const QUESTION_TUNING: Tuning = {
  saturation: 1.2,
  lengthPenalty: 0.5,
  bestMessage: 0.5,
  leastInMessage: 0,
  label: 0,
};
export const TEXT_TUNING: Tuning = {
  saturation: 4,
  lengthPenalty: 0.15,
  bestMessage: 0.5,
  leastInMessage: 0.5,
  label: 1.2,
};

export interface SearchedSession {
  id: string;
  /** The number of messages in the session. */
  length: number;
}

/** The messages that contain one term. The three lists have one entry for each message. */
export interface Occurrences {
  /** How much the term counts, apart from its rarity. */
  termWeight: number;
  /** Each message's number in the index. The number of a name or title is negated. */
  rows: number[];
  sessions: SearchedSession[];
  /** How much each occurrence counts. A word in the conversation counts 1. */
  weights: number[];
}

export interface ScoredSession {
  id: string;
  score: number;
  /** The messages that contain any term. */
  rows: number[];
  /** The terms that the session has, as positions in the list of occurrences. */
  terms: number[];
}

export interface Relevance {
  /** The sessions that have any term, best first. */
  sessions: ScoredSession[];
  /** Each message's score, by row. */
  byRow: Float64Array;
  /** Each term's share of the whole weight, which is higher for rarer terms. The shares add up to 1. */
  shares: number[];
  /** The number of sessions that have each term. */
  holders: number[];
}

/** BM25's inverse document frequency of a term that `holders` of `all` documents have. */
export const rarity = (holders: number, all: number): number =>
  Math.log(1 + (Math.max(0, all - holders) + 0.5) / (holders + 0.5));
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function countBySession({ sessions, weights }: Occurrences): Map<SearchedSession, number> {
  const counts = new Map<SearchedSession, number>();
  sessions.forEach((session, index) => {
    counts.set(session, (counts.get(session) ?? 0) + (weights[index] ?? 0));
  });
  return counts;
}

/** Scores the sessions in `searched`, whose order breaks ties. No row is over `lastRow`. */
export function scoreSessions(
  searched: SearchedSession[],
  occurrences: Occurrences[],
  lastRow: number,
  tuning: Tuning,
): Relevance {
  const scored = new Map<SearchedSession | undefined, ScoredSession>(
    searched.map((session) => [session, { id: session.id, score: 0, rows: [], terms: [] }]),
  );
  const allMessages = sum(searched.map(({ length }) => length));
  const meanLength = allMessages / searched.length;
  const byRow = new Float64Array(lastRow + 1);
  const byLabel = new Map<string | undefined, number>();
  const holders: number[] = [];
  let sessionsWorth = 0;

  const messageWorths = occurrences.map((found, term) => {
    const counts = countBySession(found);
    holders.push(counts.size);
    if (counts.size === 0) return 0;
    const sessionWorth = found.termWeight * rarity(counts.size, searched.length);
    sessionsWorth += sessionWorth;
    for (const [session, count] of counts) {
      const result = scored.get(session);
      if (!result) continue;
      const damping = tuning.saturation * (1 + tuning.lengthPenalty * (session.length / meanLength - 1));
      result.score += (sessionWorth * count) / (count + damping);
      result.terms.push(term);
    }
    const messageWorth = found.termWeight * rarity(found.rows.length, allMessages);
    found.rows.forEach((row, index) => {
      const session = found.sessions[index];
      if (row < 0) {
        byLabel.set(session?.id, (byLabel.get(session?.id) ?? 0) + tuning.label * messageWorth);
        return;
      }
      if (byRow[row] === 0) scored.get(session)?.rows.push(row);
      byRow[row] =
        (byRow[row] ?? 0) + Math.max(found.weights[index] ?? 0, tuning.leastInMessage) * messageWorth;
    });
    return messageWorth;
  });

  const whole = sum(messageWorths);
  const sessions = [...scored.values()].filter(({ score }) => score > 0);
  for (const session of sessions) {
    const best = session.rows.reduce(
      (most, row) => Math.max(most, byRow[row] ?? 0),
      byLabel.get(session.id) ?? 0,
    );
    session.score = session.score / sessionsWorth + (tuning.bestMessage * best) / whole;
  }
  sessions.sort((a, b) => b.score - a.score);
  return {
    sessions,
    byRow,
    shares: messageWorths.map((worth) => worth / (whole || 1)),
    holders,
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
