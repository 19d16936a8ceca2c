import { type Found, searchSessions } from "../catalog/search.js";
import { labelOf } from "../catalog/searchable.js";
import { snippetOf } from "../catalog/snippet.js";
import type { StoreContext } from "../catalog/store-context.js";
import { refreshText } from "../catalog/text-index.js";
import { everyPattern } from "../config/layers.js";
import { checkChoice, checkCount, TurnlogError } from "../model/errors.js";
import { mayHoldSecret } from "../redaction/hints.js";
import { maskSummary } from "../redaction/mask.js";
import type { SecretFinder } from "../redaction/secrets.js";
import { runningSessions } from "../sessions/session-lock.js";
import { withWriter } from "../sessions/writer.js";
import { type SessionFilter, TIMES, toFilter, upToDate } from "./listing.js";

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

/** With `finder`, it masks by that and not by the settings. */
export async function search(
  context: StoreContext,
  text: string,
  options: SearchOptions,
  finder?: SecretFinder,
): Promise<Found> {
  const { literal = false, limit = 20, sort } = options;
  checkCount("limit", limit, 0);
  if (sort !== undefined) checkChoice("sort", sort, TIMES);
  const { filter } = await toFilter(context, options, { allProjects: true, roots: false });
  const onProgress = context.progress(literal ? "Searching" : "Indexing");
  const found = await searchSessions(context.home, context.catalog, {
    text,
    literal,
    filter,
    limit,
    sort,
    onProgress,
  });
  const sessions = await upToDate(context, found.sessions);

  const shown = [...found.hits.map(({ passage }) => passage.context), ...sessions.map(labelOf)];
  const masking =
    options.mask && (everyPattern(await context.layers()).length > 0 || shown.some(mayHoldSecret));
  const find = masking ? await context.secretFinder() : finder;
  return {
    ...found,
    hits: found.hits.map(({ passage, ...hit }) => ({ ...hit, ...snippetOf(passage, find) })),
    sessions: find ? sessions.map((session) => maskSummary(session, find)) : sessions,
  };
}

export function updateIndex(context: StoreContext): void {
  context.catalog.read((db) => refreshText(context.home, db, context.progress("Indexing")));
}

/** Derives everything again from the transcripts. A running session's sidecars are its writer's to keep. */
export async function reindex(context: StoreContext): Promise<{ sessions: number }> {
  const { home, catalog } = context;
  const running = await runningSessions(home);
  catalog.discard();
  const ids = catalog.read((db) => db.column<string>("id", "sessions WHERE readable"));
  for (const [index, id] of ids.entries()) {
    try {
      if (!running.has(id)) await withWriter(home, id, () => {}, { rebuild: true });
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      home.warn({ code: "skipped", message: error.message });
    }
    context.progress("Reading")(index + 1, ids.length);
  }
  catalog.discard();
  updateIndex(context);
  return { sessions: ids.length };
}
