import type { Summary } from "../../model/summary.js";
import { readRecords, transcriptFile } from "../../sessions/transcript.js";
import { ifPresent } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import type { Catalog } from "../catalog.js";
import { choose } from "../choose.js";
import { summariesOf, warnOfDamage } from "../summaries.js";
import { type Cutter, hitIn, hitsIn, type Located, messagesAt, type Search } from "./hits.js";
import { literalLocator, wordLocator } from "./locate.js";
import { passes } from "./message-filter.js";
import { checkQuery, parseQuery, type Query, type Term, wantedMatches } from "./query.js";
import { matchingSessions, rank } from "./rank.js";
import { searchable, searchableLabel } from "./searchable.js";
import type { Snippet } from "./snippet.js";
import { refreshText } from "./text-index.js";
import { partsOf, signedWordsOf, wordsOf } from "./words.js";

export interface Hit extends Snippet {
  sessionId: string;
  /** The record's number. For a hit in the name or title it is 1, the header's number. */
  seq: number;
  /** A message's role, or another record's type. `title` for a name or title, `commit` for a commit's id. */
  role: string;
}

export interface Matches {
  /** The hits, best first, grouped by session. */
  hits: Hit[];
  sessions: Summary[];
  /** How many sessions match, including those beyond the limit. */
  total: number;
}

export interface Found extends Matches {
  /** How the hits were found: `ranked` for a question, `fuzzy` if only similar names or titles matched. */
  mode: "words" | "literal" | "fuzzy" | "ranked";
  /** If no session has all the words: the best sessions that have some of them, or other forms of them. */
  partial?: Matches;
}

type Uncut = Omit<Matches, "hits"> & { hits: Located[] };

const QUESTION_WORD = /^(?:why|how|what|when|where|which|who|whom|whose)(?:['’](?:s|d|re))?\s/i;
const OPERATOR = /\s(?:AND|OR|NOT)\s|\bNEAR\(/;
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

/**
 * Whether a query is a question rather than keywords: it ends in a question mark, or it starts with a
 * question word and has no operator. So `where AND clause` is keywords.
 */
function isQuestion(text: string): boolean {
  const query = text.trim();
  return /[?？]$/.test(query) || (QUESTION_WORD.test(query) && !OPERATOR.test(query));
}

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

/** Returns a query's distinct terms, without stop words. A phrase in quotes stays whole. */
function contentTerms(text: string): Term[] {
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

const toHit = ({ passage, ...hit }: Located, cut: Cutter): Hit => ({ ...hit, ...cut(passage) });

/** Scans the chosen transcripts, newest first, for the literal text. Keeps only the snippets in memory. */
async function scan(home: Home, catalog: Catalog, search: Search): Promise<Found> {
  const cut = await search.cutter();
  const locate = literalLocator(search.text);
  const found: Found = { hits: [], sessions: [], total: 0, mode: "literal" };
  const sessions = catalog.read((db) => {
    const unreadable = new Set(db.column<string>("id", "sessions WHERE NOT readable"));
    return summariesOf(db, choose(db, search.filter, { sort: search.sort })).filter(
      ({ id }) => !unreadable.has(id),
    );
  });
  for (const [index, session] of sessions.entries()) {
    const shown = found.sessions.length < search.limit;
    const hits: Hit[] = [];
    ifPresent(() => {
      const file = transcriptFile(home, session.id, session.format);
      for (const record of readRecords(home, file, session.rereadAt ?? 0)) {
        const parts = passes(search.messages, record) ? searchable(home, record) : undefined;
        if (!parts?.talk.includes(search.text) && !parts?.tool.includes(search.text)) continue;
        hits.push(toHit(hitIn(session, locate, { ...parts, record }), cut));
        if (!shown) break;
      }
    });
    if (hits.length === 0 && !search.messages.roles && searchableLabel(session).includes(search.text))
      hits.push(toHit(hitIn(session, locate), cut));
    if (hits.length > 0) found.total++;
    if (hits.length > 0 && shown) {
      found.sessions.push(session);
      for (const hit of hits) found.hits.push(hit);
    }
    search.onProgress?.(index + 1, sessions.length);
  }
  return found;
}

function lookUp(home: Home, catalog: Catalog, search: Search, query: Query): Uncut {
  const { ranked, sessions, total } = catalog.read(
    (db) => {
      refreshText(home, db, search.onProgress);
      warnOfDamage(home, db);
      const matching = [...matchingSessions(db, query, search.messages)];
      const ids = choose(db, search.filter, { sort: search.sort, among: matching });
      const among = search.sort ? ids.slice(0, search.limit) : ids;
      const ranked = among.length > 0 ? rank(db, query, among, search) : [];
      if (search.sort) ranked.sort((a, b) => among.indexOf(a.id) - among.indexOf(b.id));
      const rankedIds = ranked.map(({ id }) => id);
      return { ranked, sessions: summariesOf(db, rankedIds), total: ids.length };
    },
    { writes: true },
  );
  const locate = wordLocator(wantedMatches(query).flatMap((match) => match.terms));
  const hits = sessions.flatMap((session) => {
    const offsets = ranked.find(({ id }) => id === session.id)?.offsets ?? [];
    return hitsIn(session, locate, messagesAt(home, session, offsets));
  });
  return { hits, sessions, total };
}

async function findByLabel(catalog: Catalog, search: Search): Promise<Uncut> {
  const { nearLabels } = await import("./fuzzy.js");
  return catalog.read((db) => {
    const near = nearLabels(db, search.text);
    const allowed = new Set(choose(db, search.filter, { among: near }));
    const ids = near.filter((id) => allowed.has(id));
    const sessions = summariesOf(db, ids.slice(0, search.limit));
    const hits = sessions.map((session) => hitIn(session, () => []));
    return { hits, sessions, total: ids.length };
  });
}

async function withSnippets(search: Search, found: Uncut): Promise<Matches> {
  const cut = await search.cutter(found.hits.map(({ passage }) => passage.context));
  return { ...found, hits: found.hits.map((hit) => toHit(hit, cut)) };
}

/** Whether a query is a plain AND of terms, so that matching only some of them is a fair fallback. */
const onlyJoinsWords = (query: Query): boolean =>
  query.op === "AND" ? query.queries.every(onlyJoinsWords) : query.op === "match" && query.near === undefined;

export async function findText(home: Home, catalog: Catalog, search: Search): Promise<Found> {
  checkQuery(search.text);
  const parsed = search.literal ? undefined : parseQuery(search.text);
  // A query such as `=>` has no words for the index.
  if (!parsed) return scan(home, catalog, search);
  const ranked = async (terms: Term[]) =>
    (await import("./answer.js")).answerQuestion(home, catalog, search, terms);
  const asked = isQuestion(search.text) ? contentTerms(search.text) : [];
  if (asked.length > 0) return { ...(await withSnippets(search, await ranked(asked))), mode: "ranked" };

  if (parsed.flaw) {
    home.warn({ code: "query", message: `The query was taken as plain words, because ${parsed.flaw}.` });
  }
  const found = lookUp(home, catalog, search, parsed.query);
  if (found.total > 0) return { ...(await withSnippets(search, found)), mode: "words" };

  const meantExactly = /["*()+#]|\b(?:AND|OR|NOT)\b/.test(search.text);
  const near = meantExactly || search.messages.roles ? found : await findByLabel(catalog, search);
  const terms = search.limit > 0 && onlyJoinsWords(parsed.query) ? contentTerms(search.text) : [];
  const some = terms.length > 0 ? await ranked(terms) : found;
  return {
    ...(await withSnippets(search, near)),
    mode: near.hits.length > 0 ? "fuzzy" : "words",
    ...(some.total > 0 && { partial: await withSnippets(search, some) }),
  };
}
