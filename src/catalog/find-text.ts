import type { Summary } from "../model/summary.js";
import { readRecords, transcriptFile } from "../sessions/transcript.js";
import { ifPresent } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import type { Catalog } from "./catalog.js";
import { choose, type Filter } from "./filter.js";
import { hitIn, hitsIn, type Located, messagesAt } from "./hits.js";
import { literalLocator, wordLocator } from "./locate.js";
import { passes } from "./message-filter.js";
import { checkQuery, parseQuery, type Query, type Term, wantedMatches } from "./query.js";
import { contentTerms, isQuestion } from "./question.js";
import { matchingSessions, rank, type Wanted } from "./rank.js";
import { labelOf, searchable } from "./searchable.js";
import type { Passage, Snippet } from "./snippet.js";
import { summariesOf, warnOfDamage } from "./summaries.js";
import { refreshText } from "./text-index.js";

export interface Hit extends Snippet {
  sessionId: string;
  /** 1, the header's, for a hit in the name or title. */
  seq: number;
  /** The message's role; or `compaction`; or `title` for the name or title. */
  role: string;
}

export interface Matches {
  /** Best first, each session's together. */
  hits: Hit[];
  sessions: Summary[];
  /** How many sessions match, including those beyond the limit. */
  total: number;
}

export interface Found extends Matches {
  /** `ranked` for a question. `fuzzy` if no text matched, and these sessions have a name or title near the query. */
  mode: "words" | "literal" | "fuzzy" | "ranked";
  /** If no session holds all the words, the best that hold some of them, or other forms of them. */
  partial?: Matches;
}

export interface Search extends Wanted {
  text: string;
  literal: boolean;
  filter: Filter;
  sort?: "updated" | "created";
  /** Gives the function that cuts and masks snippets. If it is told all their `texts`, it may have less to load. */
  cutter(texts?: string[]): Promise<Cutter>;
  onProgress?(done: number, total: number): void;
}

type Cutter = (passage: Passage) => Snippet;

type Uncut = Omit<Matches, "hits"> & { hits: Located[] };

const finished = ({ passage, ...hit }: Located, cut: Cutter): Hit => ({ ...hit, ...cut(passage) });

/** Reads everything, newest session first, and gives every message that holds the text. Only its snippet stays in memory. */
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
      for (const record of readRecords(
        home,
        transcriptFile(home, session.id, session.format),
        session.rereadAt ?? 0,
      )) {
        const parts = passes(search.messages, record) ? searchable(home, record) : undefined;
        if (!parts?.talk.includes(search.text) && !parts?.tool.includes(search.text)) continue;
        hits.push(finished(hitIn(session, locate, { ...parts, record }), cut));
        if (!shown) break;
      }
    });
    if (hits.length === 0 && !search.messages.role && labelOf(session).includes(search.text))
      hits.push(finished(hitIn(session, locate), cut));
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
      const ids = choose(db, search.filter, {
        sort: search.sort,
        among: [...matchingSessions(db, query, search.messages)],
      });
      const among = search.sort ? ids.slice(0, search.limit) : ids;
      const ranked = among.length > 0 ? rank(db, query, among, search) : [];
      if (search.sort) ranked.sort((a, b) => among.indexOf(a.id) - among.indexOf(b.id));
      return {
        ranked,
        sessions: summariesOf(
          db,
          ranked.map(({ id }) => id),
        ),
        total: ids.length,
      };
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

async function guess(catalog: Catalog, search: Search): Promise<Uncut> {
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
  return { ...found, hits: found.hits.map((hit) => finished(hit, cut)) };
}

/** Whether a query only asks for all of its terms, so that some of them are a fair second best. */
const onlyJoinsWords = (query: Query): boolean =>
  query.op === "AND" ? query.queries.every(onlyJoinsWords) : query.op === "match" && query.near === undefined;

export async function searchSessions(home: Home, catalog: Catalog, search: Search): Promise<Found> {
  checkQuery(search.text);
  const parsed = search.literal ? undefined : parseQuery(search.text);
  // A query such as `=>` has no words for the index.
  if (!parsed) return scan(home, catalog, search);
  const ranked = async (terms: Term[]) => (await import("./answer.js")).answer(home, catalog, search, terms);
  const asked = isQuestion(search.text) ? contentTerms(search.text) : [];
  if (asked.length > 0) return { ...(await withSnippets(search, await ranked(asked))), mode: "ranked" };

  if (parsed.flaw) {
    home.warn({ code: "query", message: `The query was taken as plain words, because ${parsed.flaw}.` });
  }
  const found = lookUp(home, catalog, search, parsed.query);
  if (found.total > 0) return { ...(await withSnippets(search, found)), mode: "words" };

  const meantExactly = /["*()+#]|\b(?:AND|OR|NOT)\b/.test(search.text);
  const near = meantExactly || search.messages.role ? found : await guess(catalog, search);
  const terms = search.limit > 0 && onlyJoinsWords(parsed.query) ? contentTerms(search.text) : [];
  const some = terms.length > 0 ? await ranked(terms) : found;
  return {
    ...(await withSnippets(search, near)),
    mode: near.hits.length > 0 ? "fuzzy" : "words",
    ...(some.total > 0 && { partial: await withSnippets(search, some) }),
  };
}
