/** Fuzzy matching, to suggest the intended word for a mistyped flag, name or title. */
import Fuse from "fuse.js";

/** Allows two errors in six letters, which is the cost of swapping a pair of letters. */
const THRESHOLD = 0.34;

/** Returns the candidates close to `word`, each with its distance from 0 (equal) to 1. */
export function nearWords(word: string, candidates: Iterable<string>): Map<string, number> {
  // If `word` has digits, they must match exactly: one ticket number is not a typo for another.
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
