/** The sessions that best answer a question, each with the messages that show it. */

import type { Summary } from "../model/summary.js";
import type { Home } from "../storage/home.js";
import type { Catalog } from "./catalog.js";
import { choose } from "./filter.js";
import type { Search } from "./find-text.js";
import { hitsIn, type Located, messagesAt } from "./hits.js";
import { termLocator, wordLocator } from "./locate.js";
import type { Term } from "./query.js";
import { type Candidate, candidatesFor, closeness, TOOL_WEIGHT } from "./rank-question.js";
import { summariesOf, warnOfDamage } from "./summaries.js";
import { refreshText } from "./text-index.js";
import { withForms } from "./word-forms.js";

/** So many sessions are put in order by their text, whatever the limit, and so many messages of each are read. */
const SESSIONS_READ = 20;
const MESSAGES_READ = 6;

const bestOffsets = (candidate: Candidate | undefined, count: number) =>
  [...(candidate?.messages ?? [])]
    .sort((a, b) => b[1] - a[1] || a[0] - b[0])
    .slice(0, count)
    .map(([at]) => at);

function shortlist(home: Home, catalog: Catalog, search: Search, words: Term[]) {
  const { filter, sort, limit, messages } = search;
  return catalog.read(
    (db) => {
      refreshText(home, db, search.onProgress);
      warnOfDamage(home, db);
      const [terms, ids] = [withForms(db, words), choose(db, filter, { sort })];
      const { sessions, shares } = candidatesFor(db, terms, ids, messages);
      const candidates = new Map(sessions.map((candidate) => [candidate.id, candidate]));
      const chosen = sort
        ? ids.filter((id) => candidates.has(id)).slice(0, limit)
        : [...candidates.keys()].slice(0, Math.max(limit, SESSIONS_READ));
      return { terms, shares, candidates, sessions: summariesOf(db, chosen) };
    },
    { writes: true },
  );
}

export function answer(
  home: Home,
  catalog: Catalog,
  search: Search,
  words: Term[],
): { hits: Located[]; sessions: Summary[]; total: number } {
  const { terms, shares, candidates, sessions } = shortlist(home, catalog, search, words);
  const [spansOf, locate] = [termLocator(terms), wordLocator(terms)];
  const read = sessions.map((session) => {
    const candidate = candidates.get(session.id);
    const messages = messagesAt(
      home,
      session,
      bestOffsets(candidate, Math.max(MESSAGES_READ, search.hits)),
    ).map((message) => {
      const [said, printed] = [message.talk, message.tool].map((text) => closeness(spansOf(text), shares));
      return { ...message, score: Math.max(said ?? 0, TOOL_WEIGHT * (printed ?? 0)) };
    });
    const best = Math.max(0, ...messages.slice(0, MESSAGES_READ).map(({ score }) => score));
    messages.sort((a, b) => b.score - a.score);
    const hits = hitsIn(session, locate, messages.slice(0, search.hits));
    return { session, hits, score: (candidate?.score ?? 0) + best };
  });
  const first = read.splice(0, search.sort ? 0 : SESSIONS_READ).sort((a, b) => b.score - a.score);
  const shown = [...first, ...read].slice(0, search.limit);
  return {
    hits: shown.flatMap(({ hits }) => hits),
    sessions: shown.map(({ session }) => session),
    total: candidates.size,
  };
}
