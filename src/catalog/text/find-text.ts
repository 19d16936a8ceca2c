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
import type { Period } from "./period.js";
import {
  checkQuery,
  isPastedText,
  isQuestion,
  isSentence,
  parseQuery,
  type Query,
  wantedMatches,
} from "./query.js";
import { matchingSessions, rank } from "./rank.js";
import { searchable, searchableLabel } from "./searchable.js";
import type { Snippet } from "./snippet.js";
import { refreshText } from "./text-index.js";
import { wordsOf } from "./words.js";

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
  /** How the hits were found: `ranked` for a question or a pasted text, `fuzzy` if only similar names or titles matched. */
  mode: "words" | "literal" | "fuzzy" | "ranked";
  /** If no session has all the words: the best sessions that have some of them, or other forms of them. */
  partial?: Matches;
}

type Uncut = Omit<Matches, "hits"> & { hits: Located[] };

const PROSE_TERMS = 4;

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

/** Whether keywords read as a phrase of prose, such as a commit's subject: several words, and no syntax. */
const isProse = (text: string, query: Query): boolean =>
  onlyJoinsWords(query) && wantedMatches(query).length >= PROSE_TERMS && !/\*|\bAND\b/.test(text);

async function lookUp(home: Home, catalog: Catalog, search: Search, query: Query): Promise<Uncut> {
  // Many sessions have all the words of a phrase somewhere, so they are ordered as for a pasted text.
  const reorder = !search.sort && isProse(search.text, query) && (await import("./answer.js")).byRelevance;
  const { ranked, sessions, total } = catalog.read(
    (db) => {
      refreshText(home, db, search.onProgress);
      warnOfDamage(home, db);
      const matching = [...matchingSessions(db, query, search.messages)];
      const ids = choose(db, search.filter, { sort: search.sort, among: matching });
      const ordered = search.sort ? ids : reorder && ids.length > 1 && reorder(db, search, ids);
      const among = ordered ? ordered.slice(0, search.limit) : ids;
      const ranked = among.length > 0 ? rank(db, query, among, search) : [];
      if (ordered) ranked.sort((a, b) => among.indexOf(a.id) - among.indexOf(b.id));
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

/** Returns the newest sessions that were active in a period, for a question that names nothing but the time. */
function activeIn(catalog: Catalog, search: Search, { since, until }: Period): Uncut {
  return catalog.read((db) => {
    const times = [since, until].map((time) => new Date(time).toISOString());
    const among = db.column<string>("id", "sessions WHERE updated >= ? AND created < ?", ...times);
    const ids = choose(db, search.filter, { sort: search.sort, among });
    const sessions = summariesOf(db, ids.slice(0, search.limit));
    return { hits: sessions.map((session) => hitIn(session, () => [])), sessions, total: ids.length };
  });
}

/** Ranks sessions by a query's terms, none of which is required. Returns undefined if it has no such terms. */
async function findRanked(
  home: Home,
  catalog: Catalog,
  search: Search,
  kind: "question" | "text",
): Promise<Matches | undefined> {
  const { namesNoTopic, questionTerms, textTerms } = await import("./terms.js");
  const { period, rest } = isSentence(search.text)
    ? await (await import("./period.js")).readPeriod(search.text, home.now())
    : { period: undefined, rest: search.text };
  if (period && namesNoTopic(rest)) return withSnippets(search, activeIn(catalog, search, period));
  const terms = kind === "question" ? { question: questionTerms(rest) } : { text: textTerms(rest) };
  if ((terms.question ?? terms.text).length === 0) return undefined;
  const { rankSessions } = await import("./answer.js");
  const { ranked, total } = rankSessions(home, catalog, search, { ...terms, period });
  const hits = ranked.flatMap((each) => each.hits);
  return withSnippets(search, { hits, sessions: ranked.map(({ session }) => session), total });
}

export async function findText(home: Home, catalog: Catalog, search: Search): Promise<Found> {
  const { text } = search;
  checkQuery(text);
  // A query such as `=>` has no words for the index.
  if (search.literal || wordsOf(text).length === 0) return scan(home, catalog, search);
  const answer = isQuestion(text) && (await findRanked(home, catalog, search, "question"));
  if (answer) return { ...answer, mode: "ranked" };
  if (isPastedText(text)) {
    const similar = await findRanked(home, catalog, search, "text");
    // A text of nothing but words such as "the" can only be looked for as it is.
    return similar ? { ...similar, mode: "ranked" } : scan(home, catalog, search);
  }

  const parsed = parseQuery(text);
  if (!parsed) return scan(home, catalog, search);
  if (parsed.flaw) {
    home.warn({ code: "query", message: `The query was taken as plain words, because ${parsed.flaw}.` });
  }
  const found = await lookUp(home, catalog, search, parsed.query);
  if (found.total > 0) return { ...(await withSnippets(search, found)), mode: "words" };

  const meantExactly = /["*()+#]|\b(?:AND|OR|NOT)\b/.test(text);
  const near = meantExactly || search.messages.roles ? found : await findByLabel(catalog, search);
  const mayMatchPartly = search.limit > 0 && onlyJoinsWords(parsed.query);
  const partial = mayMatchPartly ? await findRanked(home, catalog, search, "question") : undefined;
  return {
    ...(await withSnippets(search, near)),
    mode: near.hits.length > 0 ? "fuzzy" : "words",
    ...(partial && partial.total > 0 && { partial }),
  };
}
