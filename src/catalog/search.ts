import { checkChoice, checkCount } from "../model/errors.js";
import { mayHoldSecret } from "../redaction/hints.js";
import { maskSummary } from "../redaction/mask.js";
import { descendantIds, type Filter } from "./filter.js";
import { type Found, searchSessions } from "./find-text.js";
import { type SessionFilter, TIMES, toFilter, upToDate } from "./list.js";
import { SEARCH_ROLES } from "./message-filter.js";
import { HITS_PER_SESSION } from "./rank.js";
import { resolveSession } from "./resolve.js";
import { labelOf } from "./searchable.js";
import type { Passage } from "./snippet.js";
import { snippetOf } from "./snippet.js";
import type { StoreContext } from "./store-context.js";
import { refreshText } from "./text-index.js";

export interface SearchOptions extends SessionFilter {
  /** Only this session and its descendants, even if they are archived. */
  session?: string;
  /** Only messages in this role. Text that a host injected is not the user's. */
  role?: "user" | "assistant" | "tool";
  /** The most hits in each session. 3 unless given. A literal search gives them all. */
  hits?: number;
  /** Find the query as an exact substring, by reading everything. */
  literal?: boolean;
  /** The most sessions. 20 unless given. */
  limit?: number;
  /** Order the sessions by this time, newest first, in place of best first. */
  sort?: "updated" | "created";
  /** Mask secrets in snippets and titles. */
  mask?: boolean;
}

async function sessionsToSearch(context: StoreContext, options: SearchOptions): Promise<Filter> {
  const { filter } = await toFilter(context, options, { allProjects: true, roots: false });
  if (options.session === undefined) return filter;
  const { id } = await resolveSession(context.catalog, options.session);
  const ids = [id, ...context.catalog.read((db) => descendantIds(db, id))];
  return { ...filter, ids, archived: options.archived ?? "both" };
}

export async function search(context: StoreContext, text: string, options: SearchOptions): Promise<Found> {
  const { literal = false, limit = 20, hits = HITS_PER_SESSION, sort, role } = options;
  checkCount("hits", hits);
  if (role !== undefined) checkChoice("role", role, SEARCH_ROLES);
  checkCount("limit", limit, 0);
  if (sort !== undefined) checkChoice("sort", sort, TIMES);
  const filter = await sessionsToSearch(context, options);
  const onProgress = context.progress(literal ? "Searching" : "Indexing");
  const patterns = options.mask ? await context.redactPatterns() : [];
  const mayNeedMask = (text: string) => patterns.length > 0 || mayHoldSecret(text);
  // The scanners take longer to load than a search does, so they are loaded only for text that may need them.
  const finderFor = async (texts?: string[]) =>
    options.mask && (texts?.some(mayNeedMask) ?? true) ? context.secretFinder() : undefined;
  const cutter = async (texts?: string[]) => {
    const find = await finderFor(texts);
    return (passage: Passage) => snippetOf(passage, mayNeedMask(passage.context) ? find : undefined);
  };
  const found = await searchSessions(context.home, context.catalog, {
    text,
    literal,
    filter,
    messages: { role, since: filter.since, until: filter.until },
    limit,
    hits,
    sort,
    cutter,
    onProgress,
  });
  for (const matches of found.partial ? [found, found.partial] : [found]) {
    const sessions = await upToDate(context, matches.sessions);
    const find = await finderFor(sessions.map(labelOf));
    matches.sessions = find ? sessions.map((session) => maskSummary(session, find)) : sessions;
  }
  return found;
}

export function updateIndex(context: StoreContext): void {
  context.catalog.read((db) => refreshText(context.home, db, context.progress("Indexing")), {
    writes: true,
  });
}
