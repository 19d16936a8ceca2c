/** Finds in the index the messages that contain the terms of a question or of a pasted text. */

import { type Database, parseStored } from "../../storage/sqlite.js";
import { LABEL } from "../schema.js";
import { type MessageFilter, parametersOf, roleNumber } from "./message-filter.js";
import { expression, type Term } from "./query.js";
import { isCommonQuery, MATCHES } from "./rank.js";
import type { Occurrences, SearchedSession } from "./relevance.js";
import { byTelling, type TextTerm, wordsToCount } from "./terms.js";

/** The weights of a word in tool output and in a name or title. A word in the conversation has weight 1. */
export const TOOL_WEIGHT = 0.25;
const LABEL_WEIGHT = 2;
/** The weight of a pasted text's term in what a session only read: a tool's result, or injected text. */
const READ_WEIGHT = 0.1;
/**
 * SQL for the weight of a pasted text's term, in hundredths. A tool call counts as fully as the conversation, since
 * the session that wrote a name matters more than those that read it. An error's words count fully anywhere.
 */
const WEIGHT_BY_ROLE = `iif(role IN (${roleNumber("user")}, ${roleNumber("assistant")}), 100, ${100 * READ_WEIGHT})`;

/** A word's messages are counted up to this number, and estimated beyond it. */
const SAMPLE_ROWS = 64;
/** A text is ranked by at most this many terms that occur. */
const MOST_TERMS = 64;
/** Once this many terms have been found, a further term is skipped if it would exceed `ROW_BUDGET`. */
const ENOUGH_TERMS = 8;
/** About how many entries of the index a search by a text may read. */
const ROW_BUDGET = 60_000;

/** The part of the index that a search looks at. */
export interface Searched {
  /** The sessions, by their numbers in the index. */
  sessions: Map<number, SearchedSession>;
  messages: MessageFilter;
  lastRow: number;
}

export interface TermOccurrences extends Occurrences {
  term: Term;
}

/** Adds the messages that satisfy `match` to `found`. `weight` is SQL for a message's weight, in hundredths. */
function addMatches(
  db: Database,
  searched: Searched,
  found: Occurrences,
  match: string,
  weight: string,
): void {
  // SQLite returns flat lists of numbers fastest, so each session's number and weight are packed into one.
  const [lists] = db.all<{ rows: string; packed: string }>(
    `SELECT json_group_array(iif(at = ${LABEL}, -row, row)) AS rows, json_group_array(n << 8 | ${weight}) AS packed
     FROM ${MATCHES}`,
    ...parametersOf(searched.messages),
    match,
  );
  const rows: number[] = parseStored(lists?.rows ?? "[]");
  const packed: number[] = parseStored(lists?.packed ?? "[]");
  const known = new Set(found.rows);
  rows.forEach((row, index) => {
    const both = packed[index] ?? 0;
    const session = searched.sessions.get(Math.floor(both / 256));
    if (!session || known.has(row)) return;
    found.rows.push(row);
    found.sessions.push(session);
    found.weights.push(row < 0 ? LABEL_WEIGHT : (both % 256) / 100);
  });
}

const noOccurrences = (term: Term, termWeight: number): TermOccurrences => ({
  term,
  termWeight,
  rows: [],
  sessions: [],
  weights: [],
});

export function questionOccurrences(db: Database, searched: Searched, terms: Term[]): TermOccurrences[] {
  return terms.map((term) => {
    const match = expression({ op: "match", terms: [term] });
    const found = noOccurrences(term, 1);
    addMatches(db, searched, found, `{talk label}: ${match}`, "100");
    // Skip tool output for a very common word, unless the word occurs nowhere else. Such a word means little in
    // tool output, and is slow to count there.
    if (found.rows.length === 0 || !isCommonQuery(db, match))
      addMatches(db, searched, found, match, `${100 * TOOL_WEIGHT}`);
    return found;
  });
}

/** Estimates how many messages have a word, from how far into the index its first few occurrences reach. */
function estimateRows(db: Database, word: string, lastRow: number): number {
  const [{ count, reached } = { count: 0, reached: 0 }] = db.all<{ count: number; reached: number }>(
    `SELECT count(*) AS count, max(rowid) AS reached FROM (SELECT rowid FROM text WHERE text MATCH ? LIMIT ${SAMPLE_ROWS})`,
    `"${word}"`,
  );
  return count < SAMPLE_ROWS ? count : (count * lastRow) / reached;
}

/** Chooses the most telling of a text's terms that the searched sessions have, and finds them. */
export function textOccurrences(db: Database, searched: Searched, terms: TextTerm[]): TermOccurrences[] {
  const { lastRow } = searched;
  const counts = new Map(wordsToCount(terms).map((word) => [word, estimateRows(db, word, lastRow)]));
  const chosen: TermOccurrences[] = [];
  let spent = 0;
  for (const { term, cost } of byTelling(terms, counts, lastRow)) {
    if (chosen.length >= ENOUGH_TERMS && spent + cost > ROW_BUDGET) continue;
    const found = noOccurrences(term, term.weight);
    addMatches(db, searched, found, `"${term.words.join(" ")}"`, term.inError ? "100" : WEIGHT_BY_ROLE);
    spent += Math.max(cost, found.rows.length);
    if (found.rows.length > 0 && chosen.push(found) === MOST_TERMS) break;
  }
  return chosen;
}
