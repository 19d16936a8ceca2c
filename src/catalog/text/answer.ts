/** Finds the sessions that best answer a question, each with its most relevant messages. */

import type { Summary } from "../../model/summary.js";
import type { Home } from "../../storage/home.js";
import type { Catalog } from "../catalog.js";
import { choose } from "../choose.js";
import { summariesOf, warnOfDamage } from "../summaries.js";
import { hitsIn, type Located, messagesAt, type Search } from "./hits.js";
import { termLocator, wordLocator } from "./locate.js";
import type { Term } from "./query.js";
import { candidatesFor, closeness, TOOL_WEIGHT } from "./rank-question.js";
import type { Searchable } from "./searchable.js";
import { refreshText } from "./text-index.js";
import { withForms } from "./word-forms.js";

/** How many top sessions are re-ranked by reading their text, and how many messages of each are scored. */
const SESSIONS_READ = 20;
const MESSAGES_READ = 6;

function shortlist(home: Home, catalog: Catalog, search: Search, words: Term[]) {
  const { filter, sort, limit, messages, hits } = search;
  return catalog.read(
    (db) => {
      refreshText(home, db, search.onProgress);
      warnOfDamage(home, db);
      const terms = withForms(db, words);
      const ids = choose(db, filter, { sort });
      const { scores, shares, bestOffsets } = candidatesFor(db, terms, ids, messages);
      const chosen = sort
        ? ids.filter((id) => scores.has(id)).slice(0, limit)
        : [...scores.keys()].slice(0, Math.max(limit, SESSIONS_READ));
      const candidates = summariesOf(db, chosen).map((session) => ({
        session,
        score: scores.get(session.id) ?? 0,
        offsets: bestOffsets(session.id, Math.max(MESSAGES_READ, hits)),
      }));
      return { terms, shares, candidates, total: scores.size };
    },
    { writes: true },
  );
}

export function answerQuestion(
  home: Home,
  catalog: Catalog,
  search: Search,
  words: Term[],
): { hits: Located[]; sessions: Summary[]; total: number } {
  const { terms, shares, candidates, total } = shortlist(home, catalog, search, words);
  const spansOf = termLocator(terms);
  const locate = wordLocator(terms);
  const scoreOf = ({ talk, tool }: Searchable) => {
    const said = closeness(spansOf(talk), shares);
    return said >= TOOL_WEIGHT ? said : Math.max(said, TOOL_WEIGHT * closeness(spansOf(tool), shares));
  };
  const read = candidates.map(({ session, score, offsets }) => {
    const messages = messagesAt(home, session, offsets).map((each) => ({ ...each, score: scoreOf(each) }));
    const best = Math.max(0, ...messages.slice(0, MESSAGES_READ).map((each) => each.score));
    messages.sort((a, b) => b.score - a.score);
    return { session, hits: hitsIn(session, locate, messages.slice(0, search.hits)), score: score + best };
  });
  const first = read.splice(0, search.sort ? 0 : SESSIONS_READ).sort((a, b) => b.score - a.score);
  const shown = [...first, ...read].slice(0, search.limit);
  return { hits: shown.flatMap(({ hits }) => hits), sessions: shown.map(({ session }) => session), total };
}
