/**
 * Chooses the terms that a question or a pasted text is ranked by. Nothing here knows the index, so that every
 * kind of store can use the same terms.
 */

import type { Term } from "./query.js";
import { rarity } from "./relevance.js";
import { partsOf, signedWordsOf, wordsOf } from "./words.js";

/** Openings to ignore: in "which session fixed the build?", "session" is not a search term. */
const QUESTION_OPENING = /^(?:in )?(?:which|what) (?:session|conversation|chat)s?\s/i;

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

/** Whether a word is one character of a script without spaces, which is indexed character by character. */
const isCharacter = (word: string) => word.length === 1 && word > "\u0e00";

/**
 * Splits a token into search terms. `main.ts` gives itself, `main` and `ts`. Text in a script without spaces,
 * such as Chinese, gives each pair of neighbouring characters.
 */
function piecesOf(token: string): string[] {
  const words = wordsOf(token);
  if (words.length === 1 || signedWordsOf(token).length > 0) return [token];
  const pieces = words.flatMap((word, index) => {
    const before = words[index - 1] ?? "";
    const after = words[index + 1] ?? "";
    if (!isCharacter(word)) return word.length > 1 ? [word] : [];
    return isCharacter(after) ? [word + after] : isCharacter(before) ? [] : [word];
  });
  return words.length === 0 || words.some(isCharacter) ? pieces : [token, ...pieces];
}

/** Returns a question's distinct terms, without stop words. A phrase in quotes stays whole. */
export function questionTerms(text: string): Term[] {
  const terms = new Map<string, Term>();
  const add = (text: string, prefix: boolean, exact: boolean) =>
    terms.set([...partsOf(text), ...signedWordsOf(text)].join(" "), { text, prefix, exact });
  const question = text.trim().replace(QUESTION_OPENING, "");
  for (const [token, phrase] of question.matchAll(/"([^"]*)"\*?|\S+/g)) {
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

const ANY_ACTIVITY = /^(?:work(?:ed|ing)?|happen(?:ed|ing)|agents?|sessions?|between|during)$/i;

/** Whether a question asks only what was going on, as "what did we work on?" does. */
export const namesNoTopic = (question: string): boolean =>
  questionTerms(question).every(({ text }) => ANY_ACTIVITY.test(text));

/** A term of a pasted text. */
export interface TextTerm extends Term {
  /** The term's words as the index has them. Several words must occur in this order. */
  words: string[];
  kind: keyof typeof WEIGHTS;
  /** How much the term counts, from its kind and from how often the text repeats it. Rarity is not included. */
  weight: number;
  /** Whether the term is from an error message or a stack trace, and so is to be expected in a tool's output. */
  inError: boolean;
}

const WEIGHTS = {
  /** A run of words from an error message. */
  error: 2,
  identifier: 2,
  path: 2,
  word: 1,
  /** Two neighbouring words of prose. */
  pair: 1,
  /** A piece of an identifier or a path. */
  part: 0.7,
  number: 0.25,
};

/** Matches a word, or words that punctuation joins into a name or a path, such as `src/a.ts:12` or `max_age`. */
const TOKEN =
  /[\p{L}\p{N}\p{M}]+(?:(?:[-_./\\:@]{1,3}|['’])[\p{L}\p{N}\p{M}]+){0,24}(?:(?:\+\+|#)(?![\p{L}\p{N}]))?/gu;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes start with one
const COLOUR = /\x1b\[[\d;]{0,32}m/g;
const ERROR_CUE =
  /error\b|exception\b|\b(?:fatal|panic(?:ked)?|fail(?:ed|ure)?|cannot|could not|unable to|not found|no such|denied|refused|invalid|unexpected|undefined|timed out)\b/i;
/** How far an error message is taken to reach after its cue, and before it, within its line. */
const AFTER_CUE = 60;
const BEFORE_CUE = 20;
/** Matches the place in a frame of a stack trace, as in `a.ts:12` or `"a.py", line 12`. */
const FRAME = /\.\w{1,5}(?::|", line |\()\d/;
const FRAME_CHARS = 100;
const ERROR_PHRASE_WORDS = 5;
const LINE_AND_COLUMN = /(?::\d+)+$/;
const FILE_NAME = /^[^.]+(?:\.[^.]+)*\.[a-z][a-z0-9]{0,4}$/;
/** Matches codes and constants, such as `TS2345` and `ENOENT`. */
const CODE = /^[A-Z]{4,}$|^[A-Za-z]+\d{3,}$/;
/** Longer words and names are hashes or encoded data. */
const LONGEST_WORD = 80;
const LONGEST_TERM = 200;
const LONGEST_NAME_WORDS = 8;

type AddTerm = (text: string, kind: TextTerm["kind"], words?: string[]) => void;

/** Adds the terms of one word. If it is a camelCase name, its parts are terms too. */
function addWord(add: AddTerm, word: string, kind: "word" | "part"): void {
  if (word.length > LONGEST_WORD) return;
  const parts = partsOf(word);
  if (/^\d+$/.test(word)) {
    if (word.length > 2) add(word, "number");
  } else if (parts.length > 1) {
    add(word, "identifier");
    if (parts.length > LONGEST_NAME_WORDS) return;
    // In a row, the parts find the same name in another case style: `maxAge` finds `max_age`.
    add(word, "part", parts);
    for (const part of parts) addWord(add, part, "part");
  } else if (word.length > 1) add(word, CODE.test(word) && kind === "word" ? "identifier" : kind);
}

/** Adds the terms of a token that has several words: the whole name, or the end of a path, and each word. */
function addName(add: AddTerm, token: string): void {
  const name = token.replace(LINE_AND_COLUMN, "");
  const segments = name.split(/[/\\]+/);
  const isPath = segments.length > 1 || FILE_NAME.test(name);
  // Only a path's end is the same on another machine, or relative to another folder.
  const wholes = new Set(isPath ? [segments.slice(-2).join("/"), segments.at(-1) ?? ""] : [name]);
  for (const whole of wholes) {
    const { length } = wordsOf(whole);
    if (length <= 1 || length > LONGEST_NAME_WORDS) continue;
    add(whole, /\p{L}{2}/u.test(whole) ? (isPath ? "path" : "identifier") : "number");
  }
  for (const word of name.split(/[^\p{L}\p{N}\p{M}]+/u)) addWord(add, word, "part");
}

/** Adds the phrases in a run of plain words: the pairs or, for an error message, longer pieces. */
function addPhrases(add: AddTerm, run: string[], isError: boolean): void {
  for (let at = 0; isError && at + 3 <= run.length; at += ERROR_PHRASE_WORDS - 2)
    add(run.slice(at, at + ERROR_PHRASE_WORDS).join(" "), "error");
  for (let at = 0; at + 2 <= run.length; at++) {
    const pair = run.slice(at, at + 2);
    if (!pair.some((word) => STOP_WORDS.has(word.toLowerCase()))) add(pair.join(" "), "pair");
  }
}

function addLine(adder: (inError: boolean) => AddTerm, line: string): void {
  const around = (start: number, end: number) => line.slice(Math.max(0, start), end);
  const nearCue = (start: number, end: number) => ERROR_CUE.test(around(start - AFTER_CUE, end + BEFORE_CUE));
  // A run is the plain words between punctuation, names, paths and numbers, which vary from one failure to the next.
  let run: string[] = [];
  let runStart = 0;
  let end = 0;
  const endRun = () => {
    const isError = run.length > 1 && nearCue(runStart, end);
    addPhrases(adder(isError), run, isError);
    run = [];
  };
  for (const { 0: token, index } of line.matchAll(TOKEN)) {
    const words = wordsOf(token);
    const isPlain = /^\p{L}[\p{L}\p{M}]*(?:['’]\p{L}{1,2})?$/u.test(token) && !words.some(isCharacter);
    if (!isPlain || line.slice(end, index) !== " ") endRun();
    if (run.length === 0) runStart = index;
    if (isPlain && token.length <= LONGEST_WORD) run.push(token);
    end = index + token.length;

    const isName = !isPlain || partsOf(token).length > 1;
    const inFrame = isName && FRAME.test(around(index - BEFORE_CUE, end + FRAME_CHARS));
    const add = adder(inFrame || nearCue(index, end));
    if (signedWordsOf(token).length > 0 && words.length === 1) add(token, "identifier");
    else if (words.some(isCharacter)) for (const piece of piecesOf(token)) add(piece, "word");
    else if (!isPlain && words.length > 1) addName(add, token);
    else if (!NEGATION.test(token)) addWord(add, token.replace(CONTRACTION, ""), "word");
  }
  endRun();
}

/** Returns the distinct terms of any text, heaviest first, and else in the text's order. No character is syntax. */
export function textTerms(text: string): TextTerm[] {
  const terms = new Map<string, { term: TextTerm; count: number }>();
  const adder =
    (inError: boolean): AddTerm =>
    (text, kind, words = wordsOf(text)) => {
      if (text.length > LONGEST_TERM) return;
      const signed = signedWordsOf(text);
      if (signed.length === 0 && words.every((word) => STOP_WORDS.has(word))) return;
      const indexed = signed.length > 0 ? signed : words;
      const key = indexed.join(" ");
      const fresh = { text, prefix: false, words: indexed, kind, weight: WEIGHTS[kind], inError };
      const { term: known, count } = terms.get(key) ?? { term: fresh, count: 0 };
      const term = known.weight >= fresh.weight ? known : fresh;
      term.inError = known.inError || inError;
      terms.set(key, { term, count: count + 1 });
    };
  for (const line of text.replace(COLOUR, "").split(/[\r\n]+/)) addLine(adder, line);
  // A repeated term counts up to half as much again.
  return Array.from(terms.values(), ({ term, count }) => ({
    ...term,
    weight: term.weight * (1.5 - 0.5 / count),
  })).sort((a, b) => b.weight - a.weight);
}

/** The most words of a text that a store is asked to count. */
const MOST_WORDS = 4000;
/** The work of starting a look-up, in entries of the index. */
const LOOKUP_COST = 150;

/** Returns the words whose frequencies `byTelling` needs. If there are too many, the heaviest terms' words come first. */
export const wordsToCount = (terms: TextTerm[]): string[] =>
  [...new Set(terms.flatMap(({ words }) => words))].slice(0, MOST_WORDS);

/**
 * Orders terms by how telling they are: weight times rarity. `counts` has about how many of `all` messages have
 * each word. A term is left out if one of its words occurs nowhere. `cost` is about how many entries of an inverted
 * index must be read to find the term.
 */
export function byTelling(
  terms: TextTerm[],
  counts: Map<string, number>,
  all: number,
): { term: TextTerm; cost: number }[] {
  return terms
    .flatMap((term) => {
      const each = term.words.map((word) => counts.get(word) ?? 0);
      const least = Math.min(...each);
      if (least === 0) return [];
      // Each further word is taken to make a phrase four times rarer. Its words' lists are only skimmed.
      const expected = least / 4 ** (each.length - 1);
      const skimmed = each.reduce((total, count) => total + Math.min(count, 8 * least), 0) / 4;
      const cost = each.length * LOOKUP_COST + (each.length === 1 ? least : skimmed);
      return [{ term, cost, value: term.weight * rarity(expected, all) }];
    })
    .sort((a, b) => b.value - a.value);
}
