/** Finds in the index the messages that contain the terms of a question or of a pasted text. */

import { roleNumber } from "./message-filter.js";
import type { Match, Term } from "./query.js";
import type { Occurrences } from "./relevance.js";
import type { MatchingRows, Searched } from "./search-index.js";
import { byTelling, type TextTerm, wordsToCount } from "./terms.js";

/** The weights of a word in tool output and in a name or title. A word in the conversation has weight 1. */
export const TOOL_WEIGHT = 0.25;
const LABEL_WEIGHT = 2;
/** The weight of a pasted text's term in what a session only read: a tool's result, or injected text. */
const READ_WEIGHT = 0.1;
/**
 * The weight of a pasted text's term in a message of this role. A tool call counts as fully as the conversation,
 * since the session that wrote a name matters more than those that read it.
 */
const weightByRole = (role: number) =>
  role === roleNumber("user") || role === roleNumber("assistant") ? 1 : READ_WEIGHT;

/** A text is ranked by at most this many terms that occur. */
const MOST_TERMS = 64;
/** Once this many terms have been found, a further term is skipped if it would exceed `ROW_BUDGET`. */
const ENOUGH_TERMS = 8;
/** About how many entries of the index a search by a text may read. */
const ROW_BUDGET = 60_000;

export interface TermOccurrences extends Occurrences {
  term: Term;
}

/** Adds the messages that `found` does not have yet, each with the weight for its role. */
function addMatches(
  found: Occurrences,
  { rows, sessions, roles }: MatchingRows,
  weightOf: (role: number) => number,
): void {
  const known = new Set(found.rows);
  rows.forEach((row, index) => {
    const session = sessions[index];
    if (!session || known.has(row)) return;
    found.rows.push(row);
    found.sessions.push(session);
    found.weights.push(row < 0 ? LABEL_WEIGHT : weightOf(roles[index] ?? 0));
  });
}

const noOccurrences = (term: Term, termWeight: number): TermOccurrences => ({
  term,
  termWeight,
  rows: [],
  sessions: [],
  weights: [],
});

export function questionOccurrences(searched: Searched, terms: Term[]): TermOccurrences[] {
  return terms.map((term) => {
    const match: Match = { op: "match", terms: [term] };
    const found = noOccurrences(term, 1);
    addMatches(found, searched.matches(match, true), () => 1);
    // Skip tool output for a very common word, unless the word occurs nowhere else. Such a word means little in
    // tool output, and is slow to count there.
    if (found.rows.length === 0 || !searched.isCommon(match))
      addMatches(found, searched.matches(match), () => TOOL_WEIGHT);
    return found;
  });
}

/** Chooses the most telling of a text's terms that the searched sessions have, and finds them. */
export function textOccurrences(searched: Searched, terms: TextTerm[]): TermOccurrences[] {
  const { lastRow } = searched;
  const counts = searched.countRows(wordsToCount(terms));
  const chosen: TermOccurrences[] = [];
  let spent = 0;
  for (const { term, cost } of byTelling(terms, counts, lastRow)) {
    if (chosen.length >= ENOUGH_TERMS && spent + cost > ROW_BUDGET) continue;
    const found = noOccurrences(term, term.weight);
    // An error's words count fully anywhere.
    addMatches(
      found,
      searched.matches({ op: "match", terms: [term] }),
      term.inError ? () => 1 : weightByRole,
    );
    spent += Math.max(cost, found.rows.length);
    if (found.rows.length > 0 && chosen.push(found) === MOST_TERMS) break;
  }
  return chosen;
}
