/** Finds sessions by a mistyped name or title. */

import { nearWords } from "../../config/near-words.js";
import type { Labels } from "./search-index.js";
import { wordsOf } from "./words.js";

const SHORTEST_WORD = 4;

/** Returns the ids of sessions whose name, or whose name and title words, resemble `query`, nearest first. */
export function nearLabels(labels: Labels[], query: string): string[] {
  const sessions = labels.map(({ id, name, title, agentTitle }) => ({
    id,
    name: wordsOf(name ?? "").join(""),
    words: wordsOf([name, title, agentTitle].join(" ")),
  }));
  const wanted = wordsOf(query).slice(0, 16);
  if (wanted.length === 0) return [];
  const vocabulary = new Set(sessions.flatMap((session) => session.words));
  const near = wanted.map((word) =>
    word.length < SHORTEST_WORD ? new Map([[word, 0]]) : nearWords(word, vocabulary),
  );
  const names = nearWords(wanted.join(""), new Set(sessions.map((session) => session.name)));

  const far = Number.POSITIVE_INFINITY;
  return sessions
    .map(({ id, name, words }) => {
      const byWords = near.reduce(
        (sum, found) => sum + Math.min(far, ...words.map((word) => found.get(word) ?? far)),
        0.01,
      );
      return { id, distance: Math.min(names.get(name) ?? far, byWords) };
    })
    .filter(({ distance }) => distance < far)
    .sort((a, b) => a.distance - b.distance)
    .map(({ id }) => id);
}
