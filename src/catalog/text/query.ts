/**
 * Parses search queries, which have FTS5's operators around terms that may contain any character. `main.ts`,
 * `c++` and `foo(bar)` are terms here, although FTS5 itself would refuse them. Also tells a query of keywords from
 * a question and from a pasted text. Nothing here knows the index.
 */
import { TurnlogError } from "../../model/errors.js";
import { partsOf, signedWordsOf, wordsOf } from "./words.js";

export const MAX_QUERY_BYTES = 65_536;
const MAX_GROUP_DEPTH = 16;
/** Anything over one of these limits is a pasted text, in which no character is syntax. */
const MAX_KEYWORD_CHARS = 4096;
const MAX_TERMS = 100;
const MAX_TERMS_WITHOUT_OPERATOR = 10;
const MAX_WORDS_IN_TERM = 24;
const MAX_SENTENCE_CHARS = 300;

export interface Term {
  text: string;
  prefix: boolean;
  /** Set if a question has the term in quotes or with `*`, so that no inflected `forms` are added. */
  exact?: boolean;
  forms?: string[];
  /** The term's words as they are indexed. If given, no other spelling of `text` matches. */
  words?: string[];
}

/** A condition on one message: a term or, with `near`, several terms within that many words. */
export type Match = { op: "match"; terms: Term[]; near?: number };

export type Query = Match | { op: "AND" | "OR"; queries: Query[] } | { op: "NOT"; keep: Query; drop: Query };

type Token = Query | "AND" | "OR" | "NOT" | "(" | ")";

class Malformed extends Error {}

const TOKEN = /NEAR\(([^()]*?)(?:,\s*(\d{1,6})\s*)?\)|(\()|(\))|"((?:[^"]|"")*)"(\*?)|\S+/gy;
const count = (text: string, char: string) => text.split(char).length - 1;

function tokenize(query: string): Token[] {
  const tokens: Token[] = [];
  const term = (text: string, prefix: boolean) => {
    if (wordsOf(text).length > 0) tokens.push({ op: "match", terms: [{ text, prefix }] });
  };
  for (let rest = query.trim(); rest !== ""; ) {
    const [match] = rest.matchAll(TOKEN);
    if (!match) break;
    let [whole, near, distance, open, close, phrase, star] = match;
    if (near !== undefined) {
      const terms = tokenize(near).flatMap((token) =>
        typeof token === "object" && token.op === "match" ? token.terms : [],
      );
      if (terms.length > 0) tokens.push({ op: "match", terms, near: Number(distance ?? 10) });
    } else if (open || close) tokens.push(open ? "(" : ")");
    else if (phrase !== undefined) term(phrase, star === "*");
    else {
      // A word keeps the brackets that it opened itself, as in foo(bar).
      for (let spare = count(whole, ")") - count(whole, "("); spare > 0 && whole.endsWith(")"); spare--)
        whole = whole.slice(0, -1);
      if (whole === "AND" || whole === "OR" || whole === "NOT") tokens.push(whole);
      else term(whole, whole.endsWith("*"));
    }
    rest = rest.slice(whole.length).trimStart();
  }
  return tokens;
}

const combine = (op: "AND" | "OR", queries: Query[]): Query =>
  queries.length === 1 && queries[0] ? queries[0] : { op, queries };

/** `NOT` binds tightest, then `AND`, which a space also means, then `OR`. */
function parseTokens(tokens: Token[]): Query {
  let at = 0;
  const take = (token: Token) => tokens[at] === token && ++at > 0;
  const operand = (depth: number): Query => {
    const token = tokens[at++];
    if (typeof token === "object") return token;
    if (token !== "(") throw new Malformed(token ? `${token} needs a word on each side` : "it ends too soon");
    if (depth >= MAX_GROUP_DEPTH) throw new Malformed("its brackets go too deep");
    const inner = any(depth + 1);
    if (!take(")")) throw new Malformed("a bracket is not closed");
    return inner;
  };
  const all = (depth: number): Query => {
    const kept = [operand(depth)];
    const dropped: Query[] = [];
    while (at < tokens.length && tokens[at] !== "OR" && tokens[at] !== ")") {
      take("AND");
      (take("NOT") ? dropped : kept).push(operand(depth));
    }
    const keep = combine("AND", kept);
    return dropped.length > 0 ? { op: "NOT", keep, drop: combine("OR", dropped) } : keep;
  };
  const any = (depth: number): Query => {
    const queries = [all(depth)];
    while (take("OR")) queries.push(all(depth));
    return combine("OR", queries);
  };
  const query = any(0);
  if (at < tokens.length) throw new Malformed("a bracket is not opened");
  return query;
}

export function checkQuery(text: string): void {
  if (typeof text !== "string" || text === "")
    throw new TurnlogError("bad_usage", "The query is empty. Give a word to search for.");
  if (text.length <= MAX_QUERY_BYTES && Buffer.byteLength(text) <= MAX_QUERY_BYTES) return;
  throw queryTooLong();
}

export const queryTooLong = (): TurnlogError =>
  new TurnlogError(
    "bad_usage",
    `The query is over ${MAX_QUERY_BYTES / 1024} KiB. Search for a part of it, such as the error and the lines around it.`,
  );

const QUESTION_WORD = /^(?:why|how|what|when|where|which|who|whom|whose)(?:['’](?:s|d|re))?\s/i;
/** Matches the label of an error message, or a place in a stack trace. */
const PASTED_ERROR = /(?:error|exception|panic|fatal)\S{0,12}:\s|\.\w{1,5}:\d/i;
const OPERATOR = /\s(?:AND|OR|NOT)\s|\bNEAR\(/;

/** Whether a query is one short line, as a person would type it. Only then is a date in it the time to look at. */
export const isSentence = (text: string): boolean =>
  text.trim().length <= MAX_SENTENCE_CHARS && !/[\r\n]/.test(text.trim());

/**
 * Whether a query is a question rather than keywords: it ends in a question mark, or it starts with a
 * question word and has no operator. So `where AND clause` is keywords. A long one around a pasted error is a text.
 */
export function isQuestion(text: string): boolean {
  const query = text.trim();
  if (!isSentence(query) || (PASTED_ERROR.test(query) && isPastedText(query))) return false;
  return /[?？]$/.test(query) || (QUESTION_WORD.test(query) && !OPERATOR.test(query));
}

const isOperator = (token: Token | undefined) => token === "AND" || token === "OR" || token === "NOT";

/**
 * Whether a query is a pasted text rather than keywords. Keywords are few, or have operators between them. A
 * text has many words side by side, or several lines, or a long stretch without spaces, as Chinese or JSON has.
 */
export function isPastedText(text: string): boolean {
  if (text.length > MAX_KEYWORD_CHARS) return true;
  const tokens = tokenize(text).filter((token) => token !== "(" && token !== ")");
  if (tokens.filter((token) => !isOperator(token)).length > MAX_TERMS) return true;
  const sideBySide = tokens.filter(
    (token, at) => at > 0 && !isOperator(token) && !isOperator(tokens[at - 1]),
  );
  if (sideBySide.length >= (/[\r\n]/.test(text.trim()) ? 1 : MAX_TERMS_WITHOUT_OPERATOR)) return true;
  const unquoted = text.replace(/(?<=^|[\s(])"[^"]*"/g, " ").split(/\s+/);
  return unquoted.some((token) => wordsOf(token).length > MAX_WORDS_IN_TERM);
}

/**
 * Parses a query of keywords, or returns undefined if it has no words. People paste error messages, so a query
 * whose operators do not parse is taken as plain words, and `flaw` has the reason. Check `isPastedText` first.
 */
export function parseQuery(text: string): { query: Query; flaw?: string } | undefined {
  const tokens = tokenize(text);
  const terms = tokens.flatMap((token): Query[] => {
    if (typeof token === "object") return [token];
    return token === "(" || token === ")" ? [] : [{ op: "match", terms: [{ text: token, prefix: false }] }];
  });
  if (terms.length === 0) return undefined;
  try {
    return { query: parseTokens(tokens) };
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    return { query: combine("AND", terms), flaw: error.message };
  }
}

/** Returns the query's positive conditions, leaving out those under `NOT`. */
export function wantedMatches(query: Query): Match[] {
  if (query.op === "match") return [query];
  return query.op === "NOT" ? wantedMatches(query.keep) : query.queries.flatMap(wantedMatches);
}

/** Returns the phrases of which a message must have one to match a term, and the words that it must also have. */
export function spellingsOf({ text, forms = [], words }: Term): { phrases: string[][]; signed: string[] } {
  if (words) return { phrases: [words], signed: [] };
  const all = [wordsOf(text), partsOf(text), ...forms.map(wordsOf)];
  return {
    phrases: [...new Map(all.map((each) => [each.join(" "), each])).values()],
    signed: signedWordsOf(text),
  };
}
