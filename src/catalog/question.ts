/** Telling a question from keywords, and finding the words that carry its meaning. */

import type { Term } from "./query.js";
import { partsOf, signedWordsOf, wordsOf } from "./words.js";

const QUESTION_WORD = /^(?:why|how|what|when|where|which|who|whom|whose)(?:['’](?:s|d|re))?\s/i;
const OPERATOR = /\s(?:AND|OR|NOT)\s|\bNEAR\(/;
/** In "which session fixed the build?", the asker is not looking for the word "session". */
const FRAME = /^(?:in )?(?:which|what) (?:session|conversation|chat)s?\s/i;

const STOP_WORDS = new Set(
  `a about after again all also am an and another any anything are as at be because been before being both but by
  can could did do does doing done each either else ever for from get gets getting go goes going got had has have
  having he her here hers him his how i if in into is it its itself just let lets many may me might much must my no
  nor not of off on once only onto or other our ours out over own shall she should so some something such than
  that the their theirs them then there these they this those through to too up upon us very was we well went were
  what when where whether which while who whom whose why will with would you your yours`.split(/\s+/),
);
const NEGATION = /^(?:\w+n['’]t|cannot)$/i;
const CONTRACTION = /['’](?:s|d|m|re|ve|ll)$/i;

/** Operators show that `where AND clause` is meant as keywords. */
export function isQuestion(text: string): boolean {
  const query = text.trim();
  return /[?？]$/.test(query) || (QUESTION_WORD.test(query) && !OPERATOR.test(query));
}

/** In a script that has no spaces, each character is a word of the index. */
const isCharacter = (word: string) => word.length === 1 && word > "\u0e00";

/** `non-ASCII` and `main.ts` are sought whole and by their words. Text without spaces is sought by pairs of characters. */
function piecesOf(token: string): string[] {
  const words = wordsOf(token);
  if (words.length === 1 || signedWordsOf(token).length > 0) return [token];
  const pieces = words.flatMap((word, index) => {
    const [before = "", after = ""] = [words[index - 1], words[index + 1]];
    if (!isCharacter(word)) return word.length > 1 ? [word] : [];
    return isCharacter(after) ? [word + after] : isCharacter(before) ? [] : [word];
  });
  return words.length === 0 || words.some(isCharacter) ? pieces : [token, ...pieces];
}

/** The terms of a query without its stop words, each once. A phrase in quotes stays whole. */
export function contentTerms(text: string): Term[] {
  const terms = new Map<string, Term>();
  const add = (text: string, prefix: boolean, exact: boolean) =>
    terms.set([...partsOf(text), ...signedWordsOf(text)].join(" "), { text, prefix, exact });
  for (const [token, phrase] of text
    .trim()
    .replace(FRAME, "")
    .matchAll(/"([^"]*)"\*?|\S+/g)) {
    const prefix = /\*[?？]?$/.test(token);
    if (phrase !== undefined || prefix) {
      add(phrase ?? token, prefix, true);
      continue;
    }
    const bare = token.replace(/[?？!.,;:)]{1,8}$/, "");
    if (NEGATION.test(bare)) continue;
    for (const piece of piecesOf(bare.replace(CONTRACTION, "")))
      if (!wordsOf(piece).every((word) => STOP_WORDS.has(word)) || signedWordsOf(piece).length > 0)
        add(piece, false, false);
  }
  terms.delete("");
  return [...terms.values()];
}
