import { checkChoice, checkCount } from "../model/errors.js";
import { mayHoldSecret } from "../redaction/hints.js";
import { maskSummary } from "../redaction/mask.js";
import { type Found, searchSessions } from "./find-text.js";
import { type SessionFilter, TIMES, toFilter, upToDate } from "./list.js";
import { labelOf } from "./searchable.js";
import type { Passage } from "./snippet.js";
import { snippetOf } from "./snippet.js";
import type { StoreContext } from "./store-context.js";
import { refreshText } from "./text-index.js";

export interface SearchOptions extends SessionFilter {
  /** Find the query as an exact substring, by reading everything. */
  literal?: boolean;
  /** The most sessions. 20 unless given. */
  limit?: number;
  /** Order the sessions by this time, newest first, in place of best first. */
  sort?: "updated" | "created";
  /** Mask secrets in snippets and titles. */
  mask?: boolean;
}

export async function search(context: StoreContext, text: string, options: SearchOptions): Promise<Found> {
  const { literal = false, limit = 20, sort } = options;
  checkCount("limit", limit, 0);
  if (sort !== undefined) checkChoice("sort", sort, TIMES);
  const { filter } = await toFilter(context, options, { allProjects: true, roots: false });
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
    limit,
    sort,
    cutter,
    onProgress,
  });
  const sessions = await upToDate(context, found.sessions);
  const find = await finderFor(sessions.map(labelOf));
  return { ...found, sessions: find ? sessions.map((session) => maskSummary(session, find)) : sessions };
}

export function updateIndex(context: StoreContext): void {
  context.catalog.read((db) => refreshText(context.home, db, context.progress("Indexing")), {
    writes: true,
  });
}
