/**
 * The session page. It is made of parts with ids: the header's parts, the outline, one entry for each
 * message, and the links at both ends. An update (`live.ts`) renders the same parts with the same functions.
 */
import { sha256 } from "../model/ids.js";
import { labelOf, type Summary } from "../model/summary.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { Conversation, ConversationIndex, Entry } from "./conversation-index.js";
import { emptyNotice, type WebPage } from "./layout.js";
import { firstRange, lastRange, readWholeText, renderEntries } from "./message-range.js";
import { countOf, link, type RequestContext, recordPath, sessionPath } from "./request-context.js";
import { marksOf, type SearchHit } from "./search-hit.js";
import { figures, heading, outline, sessionActions } from "./session-header.js";
import { childList } from "./sessions.js";

/** A page that opens at the start reads only this many records. Its first update reads the rest. */
const FIRST_RECORDS = 1000;
/** The share of a range that is shown before a search hit. */
const CONTEXT_SHARE = 0.1;
const MAX_CHILDREN = 500;

/** A session at one moment, with all that its page is rendered from. */
export interface Snapshot {
  session: Summary;
  children: Summary[];
  index: ConversationIndex;
  conversation: Conversation;
  /** Whether the conversation has all of the session's records. */
  isWhole: boolean;
  /** Changes whenever the header or the outline may have changed. */
  stamp: string;
}

/** The entries on a page are those whose `seq` is above `after`, and at most `until`. */
export interface EntryRange {
  after: number;
  until: number;
}

export async function takeSnapshot(
  request: RequestContext,
  session: Summary,
  index: ConversationIndex,
  mostRecords?: number,
): Promise<Snapshot> {
  const children = (await request.store.list({ children: session.id, limit: MAX_CHILDREN })).sessions;
  if (index.revision < session.revision) await index.read(request, mostRecords);
  const conversation = index.latest();
  const isWhole = mostRecords === undefined || conversation.revision >= session.revision;
  const states = [session, ...children].map(({ id, revision, status }) => [id, revision, status]);
  const stamp = sha256(JSON.stringify([states, conversation.revision])).slice(0, 12);
  return { session, children, index, conversation, isWhole, stamp };
}

export function hitOf(request: RequestContext, { index, conversation }: Snapshot): SearchHit | undefined {
  const seq = countOf(request, "at");
  const entry = seq === undefined ? undefined : index.entryShowing(conversation, seq);
  return seq && entry ? { seq, entry: entry.seq, marks: marksOf(request) } : undefined;
}

export async function headerParts(request: RequestContext, snapshot: Snapshot): Promise<Markup> {
  const { session, children, conversation, isWhole } = snapshot;
  const totals = isWhole ? await figures(request, conversation) : html`<div id="figures"></div>`;
  return html`${await heading(request, session)}${sessionActions(request, session)}${totals}<div id="children">${childList(children)}</div>`;
}

/** Renders the links before and after the entries. `later` also holds the state that an update starts from. */
export function rangeEnds(snapshot: Snapshot, { after, until }: EntryRange) {
  const { session, conversation, index, isWhole, stamp } = snapshot;
  const path = sessionPath(session.id);
  const seqs = [...conversation.entries.keys()];
  const hasEarlier = seqs.some((seq) => seq <= after);
  const hasLater = !isWhole || seqs.some((seq) => seq > until);
  const earlier =
    hasEarlier &&
    html`<p class="note"><a class="button" href="${link(path, { until: after })}" data-extend="earlier">Earlier messages</a></p>`;
  const later = hasLater
    ? html`<p class="note"><a class="button" href="${link(path, { after: until })}" data-extend="later">Later messages</a></p>`
    : seqs.length === 0
      ? emptyNotice("No messages yet", "They appear here when the agent writes them.")
      : html`<p class="note">New messages appear here as they are written.</p>`;
  return {
    earlier: html`<div id="earlier">${earlier}</div>`,
    later: html`<div id="end" data-generation="${index.generation}" data-revision="${conversation.revision}" data-stamp="${stamp}" data-after="${after}" data-until="${until}">${later}</div>`,
  };
}

/** Returns the entries that the address asks for. A turn that the session lacks opens the latest entries. */
function openingEntries(request: RequestContext, entries: Entry[], hit: SearchHit | undefined): Entry[] {
  const turn = countOf(request, "turn");
  const until = countOf(request, "until");
  const start = turn === undefined ? hit?.entry : entries.find((entry) => entry.turn === turn)?.seq;
  if (start !== undefined) {
    const before = lastRange(
      entries.filter(({ seq }) => seq < start),
      CONTEXT_SHARE,
    );
    return [...before, ...firstRange(entries.filter(({ seq }) => seq >= start))];
  }
  if (until !== undefined) return lastRange(entries.filter(({ seq }) => seq <= until));
  if (turn !== undefined || request.param("latest")) return lastRange(entries);
  const after = countOf(request, "after") ?? 0;
  return firstRange(entries.filter(({ seq }) => seq > after));
}

async function wholeTextPage(request: RequestContext, session: Summary, seq: number): Promise<WebPage> {
  const title = labelOf(session);
  const back = recordPath(session.id, seq);
  const body = html`<section><header><p class="kicker">The whole of record ${seq}</p><h1><a href="${back}">${title}</a></h1></header><pre class="whole"><code>${await readWholeText(request, session, seq)}</code></pre></section>`;
  return { title, section: "Sessions", body };
}

export async function sessionPage(
  request: RequestContext,
  session: Summary,
  index: ConversationIndex,
): Promise<WebPage> {
  const whole = countOf(request, "whole");
  if (whole !== undefined) return wholeTextPage(request, session, whole);
  const opensAtStart = !["turn", "at", "after", "until", "latest"].some((name) => request.param(name));
  const snapshot = await takeSnapshot(request, session, index, opensAtStart ? FIRST_RECORDS : undefined);
  const all = [...snapshot.conversation.entries.values()];
  const hit = hitOf(request, snapshot);
  const entries = openingEntries(request, all, hit);
  const first = entries[0]?.seq ?? Number.POSITIVE_INFINITY;
  const after = all.findLast(({ seq }) => seq < first)?.seq ?? 0;
  const { earlier, later } = rangeEnds(snapshot, { after, until: entries.at(-1)?.seq ?? after });
  const turn = countOf(request, "turn");
  const unknownTurn =
    turn !== undefined &&
    !entries.some((entry) => entry.turn === turn) &&
    html`<p class="masked">The session has no turn ${turn} yet. These are its latest messages.</p>`;

  const path = sessionPath(session.id);
  const body = html`<section id="session" data-updates="${sessionPath(session.id, "/live")}"><header>${await headerParts(request, snapshot)}</header>
${unknownTurn}${earlier}<div id="entries">${await renderEntries(request, session, entries, hit)}</div>${later}<div id="notices" role="status"></div></section>`;
  const aside = html`<nav aria-label="Outline"><div class="top"><a href="${path}">Start</a><a href="${link(path, { latest: 1 })}#end">Latest</a></div>${outline(snapshot.conversation)}</nav>`;
  return { title: labelOf(session), section: "Sessions", body, aside };
}
