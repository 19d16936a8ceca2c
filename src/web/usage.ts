/**
 * The Spending page. Every figure is a row or a total of `store.usage()`. A row links to a report `within`
 * that row, so the linked page's total is the row's figure.
 */
import { localTime, shortDuration, windowName } from "../model/figures.js";
import { plural } from "../model/text.js";
import { type Grouping, totalTokens } from "../model/usage.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { formatCompact, formatInteger } from "../operations/export/labels.js";
import type { LimitWindow } from "../operations/limits.js";
import type { UsageResult } from "../operations/usage.js";
import type { UsageLine } from "../sessions/usage/report.js";
import {
  agentName,
  type DayRange,
  dayName,
  FilterChoices,
  filterFields,
  filterParams,
  formResults,
  isFiltered,
  localDay,
  periodOf,
} from "./filters.js";
import { button, emptyNotice, type Fields, hidden, totalsList, type WebPage } from "./layout.js";
import { link, type RequestContext, sessionPath } from "./request-context.js";
import { agentColour, seriesColour } from "./style.js";
import { barPeriod, DOLLARS, type Measure, TOKENS, usageChart } from "./usage-chart.js";

const USUAL_PERIOD = "30d";
/** A ranking shows this many rows, and folds the rest. */
const UNFOLDED = 6;
const MAX_RANKED = 100;
const LIMIT_SESSIONS_SHOWN = 3;

const ranked = (rows: UsageLine[], measure: Measure) =>
  rows.toSorted((a, b) => measure.of(b) - measure.of(a) || totalTokens(b) - totalTokens(a));

/** Renders rows from the largest down. `colourOf` gives a row its colour in the chart. */
function ranking(
  title: string,
  rows: UsageLine[],
  measure: Measure,
  describe: (line: UsageLine) => [label: string, address: string | undefined],
  colourOf?: (key: string, rank: number) => string,
): Markup {
  const sorted = ranked(rows, measure);
  const top = (sorted[0] && measure.of(sorted[0])) || 1;
  const other = measure === DOLLARS ? TOKENS : DOLLARS;
  const shares = sorted.slice(0, MAX_RANKED).map((line, rank) => {
    const [label, address] = describe(line);
    const cells = html`<span title="${label}">${label}</span><small>${other.format(line)}</small><b>${measure.format(line)}</b><svg aria-hidden="true"><rect class="${colourOf?.(line.key, rank)}" width="${((100 * measure.of(line)) / top).toFixed(1)}%" height="4"/></svg>`;
    return address
      ? html`<a class="share" href="${address}">${cells}</a>`
      : html`<div class="share">${cells}</div>`;
  });
  const beyond =
    rows.length > MAX_RANKED &&
    html`<p class="note">and ${formatInteger(rows.length - MAX_RANKED)} more, which turnlog --usage lists</p>`;
  const folded =
    rows.length > UNFOLDED &&
    html`<details><summary>${formatInteger(rows.length - UNFOLDED)} more</summary>${shares.slice(UNFOLDED)}${beyond}</details>`;
  return html`<div class="ranking"><h2>${title}</h2>${shares.slice(0, UNFOLDED)}${folded}</div>`;
}

function limitCard(window: LimitWindow): Markup {
  const { source, limit, minutes, usedPercent, resetsAt, hasReset, ageSeconds, sessions } = window;
  const name = [agentName(source), limit !== source && limit, windowName(minutes)]
    .filter(Boolean)
    .join(" · ");
  const used = `${Math.floor(usedPercent)}% used`;
  const end = resetsAt && `${hasReset ? "Reset" : "Resets"} at ${localTime(resetsAt)}. `;
  const filled = hasReset ? 0 : Math.min(100, usedPercent);
  const users = sessions
    .slice(0, LIMIT_SESSIONS_SHOWN)
    .map(
      (session) =>
        html`<a class="share" href="${sessionPath(session.id)}"><span>${session.label ?? session.id}</span><b>${DOLLARS.format(session)}</b></a>`,
    );
  const more = sessions.length - users.length;
  return html`<div class="limit"><div class="share"><span>${name}</span><b>${hasReset ? `reset (was ${used})` : used}</b><svg aria-hidden="true"><rect class="${filled >= 90 && "nearly-used"}" width="${filled}%" height="8"/></svg></div>
<p class="note">${end}Reported ${shortDuration(ageSeconds * 1000)} ago.</p>${users}${more > 0 && html`<p class="note">and ${plural(more, "more session")}</p>`}</div>`;
}

async function planLimits({ store, param }: RequestContext): Promise<Markup | false> {
  const { windows } = await store.limits({ source: param("source") });
  return (
    windows.length > 0 &&
    html`<div class="ranking limits"><h2>Plan limits</h2><div>${windows.map(limitCard)}</div></div>`
  );
}

function priceNotes({ total, pricesAsOf, unpricedModels, ownPricedModels }: UsageResult): Markup {
  const own = ownPricedModels.length > 0 ? `, and at your own for ${ownPricedModels.join(", ")}` : "";
  const notes = [
    total.estimatedUsd &&
      total.costUsd === null &&
      `~ is an estimate, at the list prices of ${pricesAsOf}${own}. A subscription is billed differently.`,
    total.unpricedRequests > 0 &&
      `The cost leaves out ${plural(total.unpricedRequests, "request")} with no price, which + marks. Add to the "prices" setting: ${unpricedModels.join(", ")}.`,
  ];
  return html`<p class="note">${notes.filter(Boolean).join(" ")}</p>`;
}

/** The Spending page's address, with the request's filters and view, and then `changed`. */
const spendingLink = (request: RequestContext, changed: Fields) =>
  link("/spending", {
    ...filterParams(request),
    in: request.param("in"),
    stack: request.param("stack"),
    ...changed,
  });

/** Renders links that choose the value of parameter `name`. The first choice is the usual one. */
function viewSwitch(
  request: RequestContext,
  label: string,
  name: string,
  choices: [value: string, text: string][],
): Markup {
  const chosen = Math.max(
    0,
    choices.findIndex(([value]) => value === request.param(name)),
  );
  const links = choices.map(
    ([value, text], index) =>
      html`<a href="${spendingLink(request, { [name]: index > 0 ? value : undefined })}" aria-current="${String(index === chosen)}">${text}</a>`,
  );
  return html`<div class="switch" role="group" aria-label="${label}">${links}</div>`;
}

async function noUsage(request: RequestContext, period: string): Promise<Markup> {
  const { store } = request;
  if ((await store.usage({ by: "model" })).total.requests > 0)
    return emptyNotice(
      "No usage here",
      `${period}: no request was recorded${isFiltered(request) ? " for these filters" : ""}.`,
      html`<a class="button" href="/spending?period=all">Show all spending</a>`,
    );
  if (!store.isOnDisk) return emptyNotice("No usage here", "No request has been recorded.");
  const sync = button("/sync", "Sync now", { back: request.here }, "primary");
  return emptyNotice("No usage here", "A sync brings in what the agents have used.", sync);
}

async function report(request: RequestContext, choices: FilterChoices): Promise<Markup> {
  const { store } = request;
  const { model, branch, source, project } = filterParams(request);
  const period = periodOf(request, USUAL_PERIOD);
  const within = { model, branch, source, project: choices.projectPath(project) };
  const usage = (...by: Grouping[]) => store.usage({ since: period.since, until: period.until, within, by });
  const models = await usage("model");
  const { total } = models;
  if (total.requests === 0) return html`${await noUsage(request, period.label)}${await planLimits(request)}`;

  const days = (await usage("day")).rows.filter(({ key }) => /^\d{4}-\d\d-\d\d$/.test(key));
  const agents = await usage("source");
  const branches = await usage("branch");
  const sessions = await usage("session");
  const projects = store.isOnDisk && (await usage("project"));
  // Bars of dollars would all be empty if no request has a price.
  const measure = request.param("in") === "tokens" || !total.estimatedUsd ? TOKENS : DOLLARS;
  const byAgent = request.param("stack") === "agent";
  const colourOf = (key: string, rank: number) => (byAgent ? agentColour(key) : seriesColour(rank));
  const today = localDay(new Date());
  const lastDay = days.at(-1)?.key ?? today;
  const range = {
    from: period.from ?? days[0]?.key ?? today,
    to: period.to ?? (period.from && today > lastDay ? today : lastDay),
  };
  const by = barPeriod(range);
  const daysLink = ({ from, to }: DayRange) => spendingLink(request, { period: undefined, from, to });
  const chart = usageChart({
    by,
    range,
    measure,
    bars: by === "day" ? days : (await usage(by)).rows,
    segments: (await usage(by, byAgent ? "source" : "model")).rows,
    series: ranked((byAgent ? agents : models).rows, measure).map(({ key }, rank) => ({
      key,
      name: byAgent ? agentName(key) : key,
      colour: colourOf(key, rank),
    })),
    address: daysLink,
  });
  const figures = totalsList([
    ["Cost", DOLLARS.format(total)],
    ["Tokens", formatCompact(totalTokens(total))],
    ["Cache hits", total.cacheHitRate === null ? "–" : `${Math.round(100 * total.cacheHitRate)}%`],
    ["Requests", formatInteger(total.requests)],
    ["Sessions", formatInteger(sessions.rows.length)],
  ]);
  const switches = [
    Boolean(total.estimatedUsd) &&
      viewSwitch(request, "Measure", "in", [
        ["dollars", "Dollars"],
        ["tokens", "Tokens"],
      ]),
    viewSwitch(request, "Stack", "stack", [
      ["model", "By model"],
      ["agent", "By agent"],
    ]),
  ];
  const clear =
    isFiltered(request) &&
    html`<a class="note" href="${link("/spending", { in: request.param("in"), stack: request.param("stack") })}">Clear the filters</a>`;
  const narrowing =
    (name: string, nameOf = (key: string) => key) =>
    ({ key }: UsageLine): [string, string] => [nameOf(key), spendingLink(request, { [name]: key })];
  const most = measure === DOLLARS ? "Dearest" : "Busiest";
  const isNarrowed = period.since || period.until || model || branch;
  const rankings = [
    ranking("By model", models.rows, measure, narrowing("model"), byAgent ? undefined : colourOf),
    ranking("By agent", agents.rows, measure, narrowing("source", agentName), byAgent ? colourOf : undefined),
    projects &&
      ranking(
        "By project",
        projects.rows,
        measure,
        narrowing("project", (key) => choices.projectName(key)),
      ),
    branches.rows.some(({ key }) => key !== "unknown") &&
      ranking("By branch", branches.rows, measure, narrowing("branch")),
    ranking(`${most} days`, days, measure, ({ key }) => [dayName(key), daysLink({ from: key, to: key })]),
    // An ephemeral session was never stored, so it has no page.
    ranking(
      `${most} sessions${isNarrowed ? ", by their part in this total" : ""}`,
      sessions.rows,
      measure,
      ({ key, label }) => [label ?? key, label === "(ephemeral)" ? undefined : sessionPath(key)],
    ),
  ];
  return html`<div class="figures"><div class="figures-head"><h2>${period.label}</h2>${clear}${switches}</div>${figures}${chart}</div>
${priceNotes(models)}${await planLimits(request)}<div class="breakdowns">${rankings}</div>`;
}

export async function spendingPage(request: RequestContext): Promise<WebPage> {
  const choices = await FilterChoices.of(request);
  const { body: results, status } = await formResults(() => report(request, choices));
  const view = hidden({ in: request.param("in"), stack: request.param("stack") });
  const body = html`<h1 class="unseen">Spending</h1><form class="filters" action="/spending" data-live="results">${filterFields(request, choices, USUAL_PERIOD)}${view}</form>${results}`;
  return { title: "Spending", section: "Spending", body, status };
}
