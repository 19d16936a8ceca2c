/** The session page: the session's details, its resume and export actions, and its conversation. */
import { setImmediate } from "node:timers/promises";
import { AGENTS, agentById } from "../agents/registry.js";
import type { Masker } from "../api/store.js";
import { localTime } from "../model/figures.js";
import { opensTurn, textPart } from "../model/message.js";
import type { SessionRecord } from "../model/records.js";
import { labelOf, type Summary } from "../model/summary.js";
import { gist, shellWord } from "../model/text.js";
import { chart } from "../operations/export/html/chart.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { totals } from "../operations/export/labels.js";
import { overviewOf, promptText } from "../operations/export/overview.js";
import { button, emptyNotice, type WebPage } from "./layout.js";
import { readMessageRange, renderMessageRange } from "./message-range.js";
import { countOf, link, type RequestContext, sessionPath } from "./request-context.js";
import { childList } from "./sessions.js";

/** How many records of context to show before a search hit. */
const RECORDS_BEFORE = 8;

/** Renders one range of messages after record `after`, then a link to more or the spot for new ones. */
export async function rangeAfter(
  request: RequestContext,
  session: Summary,
  after: number,
  hit?: number,
): Promise<Markup> {
  const records = await readMessageRange(request, session, after);
  const last = records.at(-1)?.seq ?? Math.max(after, session.revision);
  const range = await renderMessageRange(request, session, records, hit);
  if (last >= session.revision)
    return html`${range}<p class="note" data-follow="${link(sessionPath(session.id, "/live"), { after: last })}">New messages appear here as they are written.</p>`;
  return html`${range}<p class="note"><a href="${link(sessionPath(session.id), { after: last })}" data-load="${link(sessionPath(session.id, "/part"), { after: last })}">Later messages</a></p>`;
}

function sessionActions({ store }: RequestContext, session: Summary): Markup {
  const { id, source, sourceId, resume } = session;
  const others = AGENTS.filter((agent) => agent.writer && (agent.id !== source || sourceId === null));
  const commands = [
    ...(resume ? [[agentById(source)?.name, resume]] : []),
    ...others.map((agent) => [agent.name, `turnlog --resume ${shellWord(id)} --in ${agent.id}`]),
  ];
  const exports = [
    ["html", "Export a page"],
    ["markdown", "Export Markdown"],
  ].map(([to, label = ""]) => button(sessionPath(id, "/export"), label, { to }));
  if (!store.isOnDisk) return html`<div class="actions">${exports}</div>`;
  return html`<div class="actions"><a class="button" href="${link("/changes", { session: id })}">Changes</a>${exports}</div>
<details class="resume"><summary>Resume in an agent</summary><dl>${commands.map(([agent, command]) => html`<dt>${agent}</dt><dd><code>${command}</code></dd>`)}</dl></details>`;
}

function facts({ store }: RequestContext, session: Summary): Markup {
  const { scope, source, model, createdAt, workdir, parentId, forkedFrom } = session;
  const all: [string, Markup | string | null | undefined][] = [
    ["Scope", scope],
    ["Agent", agentById(source)?.name],
    ["Model", model],
    ["Started", localTime(createdAt)],
    [
      "Folder",
      workdir && store.isOnDisk ? html`<a href="${link("/", { project: workdir })}">${workdir}</a>` : workdir,
    ],
    ["Subagent of", parentId && html`<a href="${sessionPath(parentId)}">${parentId}</a>`],
    ["Fork of", forkedFrom && html`<a href="${sessionPath(forkedFrom.id)}">${forkedFrom.id}</a>`],
  ];
  return html`<dl class="facts">${all.map(([label, value]) => (value ? html`<div><dt>${label}</dt><dd>${value}</dd></div>` : false))}</dl>`;
}

/** Returns the `seq` of the prompt that opens turn number `turn`. */
async function turnStart({ store }: RequestContext, { id }: Summary, turn: number) {
  for await (const record of store.log(id, { prompts: true, mask: false }))
    if (record.turn === turn) return record.seq;
  return undefined;
}

export async function sessionPage(request: RequestContext, session: Summary): Promise<WebPage> {
  const { id, status, messages } = session;
  const turn = countOf(request, "turn");
  const at = turn ? await turnStart(request, session, turn) : countOf(request, "at");
  const after = countOf(request, "after") ?? Math.max(0, (at ?? 0) - (turn ? 1 : RECORDS_BEFORE));
  const title = labelOf(session);
  const children = (await request.store.list({ children: id, limit: 500 })).sessions;
  const earlier =
    after > (session.rereadAt ?? 1) &&
    html`<p class="note"><a href="${link(sessionPath(id), { after: Math.max(0, after - 5 * RECORDS_BEFORE) })}">Earlier messages</a> · <a href="${sessionPath(id)}">From the start</a></p>`;
  const blank =
    messages === 0 && emptyNotice("No messages yet", "They appear here when the agent writes them.");
  const body = html`<section><header><h1>${title}${status === "running" && html` <span class="running">running</span>`}</h1>${facts(request, session)}${sessionActions(request, session)}<div id="figures"></div>${childList(children)}</header>
${earlier}${blank}${turn && at ? html`<span id="turn-${turn}"></span>` : false}${await rangeAfter(request, session, after, at)}</section>`;
  const end = `${link(sessionPath(id), { after: Math.max(0, session.revision - 2 * RECORDS_BEFORE) })}#end`;
  const aside = html`<nav aria-label="Outline"><div class="top"><a href="${sessionPath(id)}">Start</a><a href="${end}">Latest</a></div><div class="lists" id="prompts" data-fill="${sessionPath(id, "/outline")}"></div></nav>`;
  return { title, section: "Sessions", body: html`${body}<span id="end"></span>`, aside };
}

/** Reduces a record to the fields that the outline needs, so that a long session fits in memory. */
function slim(record: SessionRecord, masker: Masker): SessionRecord {
  if (record.type !== "message") return { ...record, native: undefined };
  const { seq, time, type, role, voice, usage, amends } = record;
  const calls = record.content.flatMap((part) =>
    part.type === "tool_call" ? { type: part.type, id: "", name: "" } : [],
  );
  const content = opensTurn(record) ? [textPart(gist(masker.text(promptText(record)), 1000))] : calls;
  return {
    seq,
    time,
    type,
    role: opensTurn(record) || role !== "user" ? role : "tool",
    voice,
    usage,
    amends,
    content,
  };
}

/** Renders the prompt list and the chart. This reads the whole session, so the page fetches it separately. */
export async function outline({ store, masker }: RequestContext, { id }: Summary): Promise<Markup> {
  const records: SessionRecord[] = [];
  for await (const record of store.events(id, { superseded: false, mask: false }))
    if (records.push(slim(record, masker)) % 200 === 0) await setImmediate();
  const overview = overviewOf({ id, records: () => records, notes: [] });
  const address = (seq = 1) => `${link(sessionPath(id), { after: seq - 1 })}#m${seq}`;
  const prompts = overview.prompts.map(
    ({ seq, gist }) =>
      html`<li class="${overview.abandoned.has(seq) && "abandoned"}"><a href="${address(seq)}"><span>${gist}</span></a></li>`,
  );
  const figures = totals(overview).map(
    ([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`,
  );
  return html`<div id="prompts">${prompts.length > 0 && html`<h2>Prompts</h2><ol>${prompts}</ol>`}</div>
<div id="figures"><div class="figures"><dl class="totals">${figures}</dl>${chart(overview, address)}</div></div>`;
}
