/** The Spending page: dollars and tokens as a chart by day, and as breakdowns that link to their details. */
import { agentById } from "../agents/registry.js";
import { plural } from "../model/text.js";
import { totalTokens } from "../model/usage.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { formatCompact, formatInteger } from "../operations/export/labels.js";
import type { UsageResult } from "../operations/usage.js";
import { dayStart, filterFields, filterOf, filterParams, isFiltered, localDay } from "./filters.js";
import { button, emptyNotice, hidden, type WebPage } from "./layout.js";
import { link, type RequestContext, sessionPath } from "./request-context.js";

type Line = UsageResult["rows"][0];

const SHARES_SHOWN = 8;
const SESSIONS_SHOWN = 20;
/** The chart shows only the most recent days, since more bars would be too thin to see. */
const DAYS_SHOWN = 400;
const HEIGHT = 100;

const dollars = (amount: number | null | undefined) =>
  typeof amount === "number"
    ? amount.toLocaleString("en", { style: "currency", currency: "USD" })
    : "no price";

interface Measure {
  of(line: Pick<Line, "input" | "output" | "cacheRead" | "cacheWrite" | "estimatedUsd">): number;
  format(amount: number): string;
}

const DOLLARS: Measure = { of: ({ estimatedUsd }) => estimatedUsd ?? 0, format: dollars };
const TOKENS: Measure = { of: totalTokens, format: formatCompact };

function byDay(rows: Line[], measure: Measure, address: (day: string) => string): Markup {
  const lines = new Map(rows.map((line) => [line.key, line]));
  const known = rows.flatMap(({ key }) => (/^\d{4}-\d\d-\d\d$/.test(key) ? key : [])).sort();
  const first = known[0] ?? "";
  const last = known.at(-1) ?? localDay(new Date());
  const days = Array.from({ length: DAYS_SHOWN }, (_, index) =>
    localDay(dayStart(last, index + 1 - DAYS_SHOWN)),
  ).filter((day) => day >= first);
  const top =
    Math.max(...days.map((day) => lines.get(day)).map((line) => (line ? measure.of(line) : 0))) || 1;
  const slots = Math.max(days.length, 16);
  const bars = days.map((day, x) => {
    const line = lines.get(day);
    if (!line) return false;
    const height = Math.max(1, (HEIGHT * measure.of(line)) / top);
    const label = `${day}: ${dollars(line.estimatedUsd)}, ${formatCompact(totalTokens(line))} tokens`;
    const width = slots / days.length;
    return html`<a href="${address(day)}" aria-label="${label}"><title>${label}</title><rect class="slot" x="${x * width}" width="${width}" height="${HEIGHT}"/><rect class="amount" x="${(x + 0.1) * width}" width="${0.8 * width}" y="${(HEIGHT - height).toFixed(2)}" height="${height.toFixed(2)}"/></a>`;
  });
  return html`<figure class="chart days"><figcaption><strong>By day</strong><span>${days[0] !== first && `the last ${DAYS_SHOWN}`}</span></figcaption>
<div class="axis"><span>${measure.format(top)}</span><span>${measure.format(top / 2)}</span><span>0</span></div>
<svg viewBox="0 0 ${slots} ${HEIGHT}" preserveAspectRatio="none" role="group" aria-label="Spending by day">${bars}</svg>
<div class="legend"><span>${days[0]}</span><span>${last}</span></div></figure>`;
}

function shares(
  title: string,
  rows: Line[],
  measure: Measure,
  most: number,
  describe: (line: Line) => [label: string, address: string],
): Markup {
  const sorted = rows.toSorted((a, b) => measure.of(b) - measure.of(a) || totalTokens(b) - totalTokens(a));
  const top = (sorted[0] && measure.of(sorted[0])) || 1;
  const shown = sorted.slice(0, most).map((line) => {
    const [label, address] = describe(line);
    return html`<a class="share" href="${address}"><span title="${label}">${label}</span><small>${formatCompact(totalTokens(line))} tokens</small><b>${dollars(line.estimatedUsd)}</b><svg aria-hidden="true"><rect width="${((100 * measure.of(line)) / top).toFixed(1)}%" height="5"/></svg></a>`;
  });
  return html`<div><h2>${title}</h2>${shown}${rows.length > most && html`<p class="note">and ${formatInteger(rows.length - most)} more</p>`}</div>`;
}

export async function spendingPage(request: RequestContext): Promise<WebPage> {
  const { store } = request;
  const { allProjects: _, ...filter } = filterOf(request);
  const unit = request.param("in");
  const measure = unit === "tokens" ? TOKENS : DOLLARS;
  const usage = (by: "day" | "model" | "project" | "branch" | "source" | "session") =>
    store.usage({ ...filter, by });
  const days = await usage("day");
  const models = await usage("model");
  const projects = await usage("project");
  const branches = await usage("branch");
  const agents = await usage("source");
  const sessions = await usage("session");
  const narrowed = (more: Record<string, string | undefined>) =>
    link("/spending", { ...filterParams(request), in: unit, ...more });
  const folders = projects.rows.map(({ key }) => key);
  const form = html`<form class="filters" action="/spending">${filterFields(request, folders)}${hidden({ in: unit })}</form>`;
  const page = (body: Markup): WebPage => ({
    title: "Spending",
    section: "Spending",
    body: html`<h1 class="unseen">Spending</h1>${form}${body}`,
  });
  const clear =
    isFiltered(request) &&
    html`<a class="button" href="${link("/spending", { in: unit })}">Clear the filters</a>`;
  const { total, pricesAsOf, unpricedModels } = models;
  if (total.requests === 0)
    return page(
      emptyNotice(
        "No usage here",
        `No request was recorded for this.${store.isOnDisk ? " A sync brings in what the agents have used." : ""}`,
        clear || (store.isOnDisk ? button("/sync", "Sync now", {}, "primary") : undefined),
      ),
    );

  const figures = [
    ["Estimated cost", dollars(total.estimatedUsd)],
    ["Tokens", formatCompact(totalTokens(total))],
    ["Requests", formatInteger(total.requests)],
    ["Sessions", formatInteger(sessions.rows.length)],
  ];
  const unpriced = total.unpricedRequests
    ? ` It leaves out ${plural(total.unpricedRequests, "request")} with no price: ${unpricedModels.slice(0, 5).join(", ")}.`
    : "";
  const tab = (label: string, to?: string) =>
    html`<a class="button" href="${narrowed({ in: to })}" aria-current="${to === unit ? "page" : "false"}">${label}</a>`;
  return page(html`<div class="actions tabs">${tab("Dollars")}${tab("Tokens", "tokens")}${clear}</div>
<div class="figures"><dl class="totals">${figures.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>${byDay(days.rows, measure, (day) => narrowed({ from: day, to: day }))}</div>
<p class="note">Cost is as the agent reported it, or else an estimate at the list prices of ${pricesAsOf}.${unpriced}</p>
<div class="breakdowns">${shares("By model", models.rows, measure, SHARES_SHOWN, ({ key }) => [key, narrowed({ model: key })])}
${store.isOnDisk && shares("By project", projects.rows, measure, SHARES_SHOWN, ({ key }) => [key, narrowed({ project: key })])}
${branches.rows.some(({ key }) => key !== "unknown") && shares("By branch", branches.rows, measure, SHARES_SHOWN, ({ key }) => [key, narrowed({ branch: key === "unknown" ? undefined : key })])}
${shares("By agent", agents.rows, measure, SHARES_SHOWN, ({ key }) => [agentById(key)?.name ?? key, narrowed({ source: key })])}
${shares("The sessions behind it", sessions.rows, measure, SESSIONS_SHOWN, ({ key, label }) => [label ?? key, sessionPath(key)])}</div>`);
}
