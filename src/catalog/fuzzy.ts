/** Finding a mistyped name or title. */
import Fuse from "fuse.js";
import type { Database } from "./sqlite.js";
import { wordsOf } from "./words.js";

/** Two slips in six letters, which is what swapping a pair costs. */
const THRESHOLD = 0.34;
const SHORTEST_WORD = 4;

/** The candidates near `word`, with their distance from 0 to 1. Only those of about its length and letters are tried. */
export function nearWords(word: string, candidates: Iterable<string>): Map<string, number> {
  // One ticket's number is not a slip for another's.
  const digits = (text: string) => text.replace(/\D/g, "");
  const letters = [...new Set(word)];
  const plausible = [...candidates].filter(
    (candidate) =>
      Math.abs(candidate.length - word.length) <= 2 &&
      (!/\d/.test(word) || digits(candidate) === digits(word)) &&
      letters.filter((letter) => !candidate.includes(letter)).length <= 2,
  );
  const fuse = new Fuse(plausible, {
    threshold: THRESHOLD,
    ignoreLocation: true,
    includeScore: true,
    ignoreFieldNorm: true,
  });
  return new Map(fuse.search(word).map(({ item, score }) => [item, score ?? 0]));
}

/** The sessions whose name is near `query`, or whose name and title have a word near each of its words. Nearest first. */
export function nearLabels(db: Database, query: string): string[] {
  const sessions = db
    .column<[string, string | null, string | null, string | null]>(
      "json_array(id, name, summary ->> 'title', summary ->> 'agentTitle')",
      "(SELECT * FROM sessions ORDER BY updated DESC)",
    )
    .map(([id, name, ...titles]) => ({
      id,
      name: wordsOf(name ?? "").join(""),
      words: wordsOf([name, ...titles].join(" ")),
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
