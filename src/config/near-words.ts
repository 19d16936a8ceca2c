/** Finding the word that was meant, for a mistyped flag, name or title. */
import Fuse from "fuse.js";

/** Two slips in six letters, which is what swapping a pair costs. */
const THRESHOLD = 0.34;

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
