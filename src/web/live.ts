/**
 * Keeps an open session page up to date. The page says which entries it has, and as of which record. The
 * answer has every part that differs from that. No state is kept about a page, so an update that is missed
 * or repeated does no harm.
 *
 * The page shows only what the store has. So an update first imports what the agent has added, and a
 * reload, an export and the commands then all agree with the screen.
 */
import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { ConversationIndexes, Entry } from "./conversation-index.js";
import { firstRange, lastRange, renderEntries } from "./message-range.js";
import { countOf, type RequestContext } from "./request-context.js";
import { type EntryRange, headerParts, hitOf, rangeEnds, takeSnapshot } from "./session.js";
import { outline } from "./session-header.js";

/** Imports the session's new messages, and returns the reasons why any could not be imported. */
async function importNews({ store }: RequestContext, { id, sourceId }: Summary): Promise<string[]> {
  if (!store.isOnDisk || sourceId === null) return [];
  try {
    const { failed } = await store.sync({ session: id, index: false });
    return failed.map(({ message }) => message);
  } catch (error) {
    if (!(error instanceof TurnlogError)) throw error;
    return [error.message];
  }
}

/** Widens `range` by some of the entries before it or after it. */
function extended(range: EntryRange, entries: Entry[], direction: string | undefined): EntryRange {
  const { after, until } = range;
  if (direction === "later")
    return { after, until: firstRange(entries.filter(({ seq }) => seq > until)).at(-1)?.seq ?? until };
  if (direction !== "earlier") return range;
  const earlier = entries.filter(({ seq }) => seq <= after);
  return { after: earlier.at(-1 - lastRange(earlier).length)?.seq ?? 0, until };
}

const isIn = ({ after, until }: EntryRange, seq: number) => after < seq && seq <= until;

/** Returns the parts of the page that have changed, or undefined if the page must be loaded again. */
export async function pageUpdate(
  request: RequestContext,
  known: Summary,
  indexes: ConversationIndexes,
): Promise<Markup | undefined> {
  const failures = await importNews(request, known);
  const session = await request.store.inspect(known.id);
  const index = indexes.of(request, session);
  if ((request.param("generation") ?? index.generation) !== index.generation) return undefined;
  const snapshot = await takeSnapshot(request, session, index);
  const { conversation } = snapshot;

  const had = { after: countOf(request, "after") ?? 0, until: countOf(request, "until") ?? 0 };
  const before = index.entriesAt(countOf(request, "revision") ?? 0);
  const all = [...conversation.entries.values()];
  const range = extended(had, all, request.param("extend"));
  const hasNewStamp = request.param("stamp") !== snapshot.stamp;
  // A call that awaits its result is labelled by the session's status, which is part of the stamp.
  const isShown = (entry: Entry) =>
    isIn(had, entry.seq) &&
    isDeepStrictEqual(entry, before.get(entry.seq)) &&
    !(entry.awaitsResult && hasNewStamp);
  const changed = all.filter((entry) => isIn(range, entry.seq) && !isShown(entry));
  const gone = [...before.keys()].filter((seq) => isIn(had, seq) && !conversation.entries.has(seq));

  const header = hasNewStamp && html`${await headerParts(request, snapshot)}${outline(conversation)}`;
  const entries = await renderEntries(request, session, changed, hitOf(request, snapshot));
  const { earlier, later } = rangeEnds(snapshot, range);
  const notices = [
    ...failures.map((reason) => html`<p class="passing">New messages could not be read. ${reason}</p>`),
    ...request.warnings().map((warning) => html`<p>${warning}</p>`),
  ];
  return html`${header}${earlier}${entries}${gone.map((seq) => html`<div id="m${seq}" hidden></div>`)}${later}<div id="notices">${notices}</div>`;
}
