/** The home page: the session list and the search. */
import { basename } from "node:path";
import { agentById } from "../agents/registry.js";
import type { Hit } from "../catalog/text/find-text.js";
import { localTime } from "../model/figures.js";
import { labelOf, type Summary } from "../model/summary.js";
import { gist, plural } from "../model/text.js";
import { totalTokens } from "../model/usage.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { formatCompact, formatInteger } from "../operations/export/labels.js";
import { filterFields, filterOf, filterParams, isFiltered } from "./filters.js";
import { button, emptyNotice, type WebPage } from "./layout.js";
import { countOf, link, type RequestContext, sessionPath } from "./request-context.js";
import { hitPath } from "./search-hit.js";

const PAGE = 50;
const MAX_LISTED = 5000;
/**
 * How many extra sessions to fetch in order to find the listed sessions' children. Some children may be
 * missed here, but a session's own page looks its children up directly.
 */
const NEIGHBOURS = 300;
const TITLE_CHARS = 100;
const HITS_SHOWN = 3;

export function sessionRow(session: Summary, below?: Markup | false): Markup {
  const { id, status, scope, source, workdir, usage, messages } = session;
  const facts = [
    scope && `scope ${scope}`,
    agentById(source)?.name,
    workdir && basename(workdir),
    plural(messages, "message"),
    totalTokens(usage) > 0 && `${formatCompact(totalTokens(usage))} tokens`,
  ];
  return html`<li><div class="row"><a href="${sessionPath(id)}">${labelOf(session)}</a>${status === "running" && html`<span class="running">running</span>`}<time>${localTime(session.updatedAt)}</time></div>
<small title="${workdir ?? ""}">${facts.filter(Boolean).join(" · ")}</small>${below}</li>`;
}

export function childList(children: Summary[]): Markup | false {
  const running = children.some(({ status }) => status === "running");
  const rows = children.toReversed().map((child) => sessionRow(child));
  return (
    children.length > 0 &&
    html`<details class="children"${(running || children.length <= 3) && " open"}><summary>${plural(children.length, "subagent")}</summary><ul class="sessions">${rows}</ul></details>`
  );
}

function hitLine(hit: Hit): Markup {
  const { role, snippet, highlights } = hit;
  const pieces = highlights.map(
    ([start, end], index) =>
      html`${snippet.slice(highlights[index - 1]?.[1] ?? 0, start)}<mark>${snippet.slice(start, end)}</mark>`,
  );
  return html`<a class="snippet" href="${hitPath(hit)}"><b>${role}</b><span>${pieces}${snippet.slice(highlights.at(-1)?.[1] ?? 0)}</span></a>`;
}

async function noResults(request: RequestContext): Promise<Markup> {
  const { store } = request;
  const stored = (await store.list({ allProjects: true, archived: "both", roots: false, limit: 0 })).total;
  if (!store.isOnDisk)
    return stored > 0
      ? emptyNotice(
          "Nothing matches",
          html`Try other words, or <a href="/">clear the search and the filters</a>.`,
        )
      : emptyNotice("No sessions yet", `The database at ${store.home} has none.`);
  const sync = button("/sync", "Sync now", {}, "primary");
  if (stored > 0 && (request.param("q") || isFiltered(request)))
    return emptyNotice(
      "Nothing matches",
      html`Try other words, or <a href="/">clear the search and the filters</a>. A sync brings in what the agents have written since the last.`,
      sync,
    );
  const found = (await store.histories()).map(({ name, files }) => `${name} (${plural(files, "file")})`);
  const advice =
    found.length > 0
      ? `This machine has the history of ${found.join(", ")}. A sync copies it here, and changes none of it.`
      : "No agent's history was found on this machine. To bring in a file: turnlog --import-session PATH";
  return emptyNotice("No sessions yet", advice, sync);
}

interface Results {
  sessions: Summary[];
  total: number;
  note: string;
  below(session: Summary): Markup | false;
}

async function listed(request: RequestContext, limit: number): Promise<Results> {
  const filter = filterOf(request);
  const { sessions, total } = await request.store.list({ ...filter, limit });
  const times = sessions.map(({ createdAt }) => new Date(createdAt));
  const [oldest] = times.sort((a, b) => a.getTime() - b.getTime());
  const sinceOldest = { ...filter, since: oldest, until: undefined, roots: false, limit: limit + NEIGHBOURS };
  const near = oldest && (await request.store.list(sinceOldest));
  const below = ({ id }: Summary) =>
    childList(near?.sessions.filter(({ parentId }) => parentId === id) ?? []);
  return { sessions, total, note: `${formatInteger(total)} ${total === 1 ? "session" : "sessions"}`, below };
}

async function searched(request: RequestContext, query: string, limit: number): Promise<Results> {
  const found = await request.store.search(query, { ...filterOf(request), limit, mask: request.mask });
  const closest = found.total === 0 ? found.partial : undefined;
  const { sessions, hits, total } = closest ?? found;
  const note = closest
    ? "No session has all those words. These come closest."
    : found.mode === "fuzzy"
      ? "No text matches. These titles are close."
      : `${formatInteger(found.total)} ${found.total === 1 ? "session matches" : "sessions match"}`;
  const hitsIn = (id: string) => hits.filter(({ sessionId }) => sessionId === id).slice(0, HITS_SHOWN);
  const below = ({ id }: Summary) => html`${hitsIn(id).map(hitLine)}`;
  return { sessions, total, note, below };
}

export async function sessionsPage(request: RequestContext): Promise<WebPage> {
  const query = request.param("q")?.trim();
  const limit = Math.min(MAX_LISTED, countOf(request, "n") ?? (query ? 20 : PAGE));
  const { sessions, total, note, below } = await (query
    ? searched(request, query, limit)
    : listed(request, limit));
  const more =
    total > sessions.length &&
    limit < MAX_LISTED &&
    html`<p><a href="${link("/", { ...filterParams(request), q: query, n: limit * 3 })}" data-live="results">Show more</a></p>`;
  const rows = sessions.map((session) => sessionRow(session, below(session)));
  const results =
    sessions.length === 0
      ? await noResults(request)
      : html`<p class="note" role="status">${note}</p><ul class="sessions">${rows}</ul>${more}`;
  const projects = sessions.flatMap(({ workdir }) => workdir ?? []);
  const body = html`<h1 class="unseen">Sessions</h1><form class="filters" action="/" data-live="results" role="search">
<input type="search" name="q" value="${query}" placeholder="Search every session, ask a question, or paste an error" aria-label="Search" autocomplete="off" autofocus>
${filterFields(request, projects)}</form><div id="results">${results}</div>`;
  return {
    title: query ? gist(request.masker.text(query), TITLE_CHARS) : "Sessions",
    section: "Sessions",
    body,
  };
}
