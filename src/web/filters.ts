/** The filters shared by the list, the search and the Spending page: URL parameters and form fields. */

import { agentById } from "../agents/registry.js";
import { EVERY_SESSION } from "../catalog/filter.js";
import { TurnlogError } from "../model/errors.js";
import { localTime } from "../model/figures.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import type { Facets } from "../operations/list.js";
import { emptyNotice, selectField, type WebPage } from "./layout.js";
import type { RequestContext } from "./request-context.js";

const NAMES = ["project", "source", "branch", "model", "period", "from", "to"] as const;

/** Formats a date as YYYY-MM-DD, in the time zone of the machine that serves the site. */
export const localDay = (date: Date): string => localTime(date.toISOString()).slice(0, 10);

/** Returns local midnight at the start of `day` (YYYY-MM-DD), plus `later` days. */
export function dayStart(day: string, later = 0): Date {
  const date = new Date(/^\d{4}-\d\d-\d\d$/.test(day) ? `${day}T00:00` : Number.NaN);
  // `Date` would accept 30 February, and roll it over into March.
  if (date.getDate() !== Number(day.slice(-2)))
    throw new TurnlogError("bad_usage", `There is no day "${day}". A day is written as 2026-12-01.`);
  date.setDate(date.getDate() + later);
  return date;
}

export const daysAfter = (day: string, count: number): string => localDay(dayStart(day, count));

const DAY_FORMAT = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  day: "numeric",
  month: "short",
  year: "numeric",
});

/** Formats a day (YYYY-MM-DD) as in "Tue 1 Dec 2026". */
export const dayName = (day: string): string => DAY_FORMAT.format(dayStart(day)).replace(",", "");

/** A period's first and last days, as YYYY-MM-DD. A missing day leaves that end open. */
export interface DayRange {
  from?: string;
  to?: string;
}

const firstOfMonth = (day: string) => `${day.slice(0, 8)}01`;

function lastMonth(today: string): DayRange {
  const to = daysAfter(firstOfMonth(today), -1);
  return { from: firstOfMonth(to), to };
}

const PRESETS = new Map<string, [label: string, days: (today: string) => DayRange]>([
  ["today", ["Today", (today) => ({ from: today })]],
  ["yesterday", ["Yesterday", (today) => ({ from: daysAfter(today, -1), to: daysAfter(today, -1) })]],
  ["7d", ["Last 7 days", (today) => ({ from: daysAfter(today, -6) })]],
  ["30d", ["Last 30 days", (today) => ({ from: daysAfter(today, -29) })]],
  ["90d", ["Last 90 days", (today) => ({ from: daysAfter(today, -89) })]],
  ["month", ["This month", (today) => ({ from: firstOfMonth(today) })]],
  ["last-month", ["Last month", lastMonth]],
  ["all", ["All time", () => ({})]],
]);

/** The value of the Period field while From or To is filled in. */
const CHOSEN_DATES = "dates";

export type FilterParams = Record<(typeof NAMES)[number], string | undefined>;

export const filterParams = (request: RequestContext): FilterParams =>
  Object.fromEntries(NAMES.map((name) => [name, request.param(name)])) as FilterParams;

export const isFiltered = (request: RequestContext): boolean => NAMES.some((name) => request.param(name));

/** Returns the value of the Period field. `usual` is the preset that the page opens on. */
function periodName(request: RequestContext, usual: string): string {
  const { period = usual, from, to } = filterParams(request);
  if (from || to) return CHOSEN_DATES;
  return period === CHOSEN_DATES ? usual : period;
}

export interface Period extends DayRange {
  label: string;
  since: Date | undefined;
  until: Date | undefined;
}

function chosenDays(request: RequestContext, usual: string): DayRange & { label: string } {
  const name = periodName(request, usual);
  const preset = PRESETS.get(name);
  if (preset) return { label: preset[0], ...preset[1](localDay(new Date())) };
  if (name !== CHOSEN_DATES)
    throw new TurnlogError("bad_usage", `A period is one of ${[...PRESETS.keys()].join(", ")}.`);
  const { from, to } = filterParams(request);
  const first = from && dayName(from);
  const last = to && dayName(to);
  if (!from || !to) return { from, to, label: from ? `Since ${first}` : `Until ${last}` };
  if (from > to) throw new TurnlogError("bad_usage", `From (${first}) is later than To (${last}).`);
  return { from, to, label: from === to ? `${first}` : `${first} to ${last}` };
}

export function periodOf(request: RequestContext, usual: string): Period {
  const days = chosenDays(request, usual);
  // The library takes no time before 1970.
  const midnight = (day: string | undefined, later: number) =>
    day === undefined ? undefined : new Date(Math.max(0, dayStart(day, later).getTime()));
  return { ...days, since: midnight(days.from, 0), until: midnight(days.to, 1) };
}

export const agentName = (source: string): string =>
  source === "turnlog" ? "Library" : (agentById(source)?.name ?? source);

const foldersOf = (path: string) => path.split(/[/\\]/).filter(Boolean);

/** The projects, branches and agents in the store, and the short name that the site shows for each project. */
export class FilterChoices {
  readonly facets: Facets;
  /** By each project's path and each of its working folders. */
  readonly #names = new Map<string, string>();

  static async of({ store }: RequestContext): Promise<FilterChoices> {
    const { facets } = await store.list({ ...EVERY_SESSION, limit: 0, facets: true });
    return new FilterChoices(facets ?? { projects: [], branches: [], sources: [] });
  }

  constructor(facets: Facets) {
    this.facets = facets;
    const endsOf = (path: string) => foldersOf(path).map((_, index, all) => all.slice(-1 - index).join("/"));
    const counts = new Map<string, number>();
    for (const end of facets.projects.flatMap(({ path }) => endsOf(path)))
      counts.set(end, (counts.get(end) ?? 0) + 1);
    for (const { path, workdirs } of facets.projects) {
      // A numbered worktree, such as `trees/1`, keeps its parent's name.
      const name = endsOf(path).find((end) => counts.get(end) === 1 && /\D/.test(end)) ?? path;
      for (const folder of [path, ...workdirs]) this.#names.set(folder, name);
    }
  }

  /** Returns the name of the project of `folder`: the shortest end of its path that no other project has. */
  projectName(folder: string): string {
    return this.#names.get(folder) ?? foldersOf(folder).at(-1) ?? folder;
  }

  /** Returns the path of the project that has this name or working folder, or else `given` itself. */
  projectPath(given: string | undefined): string | undefined {
    const name = given && (this.#names.get(given) ?? given);
    return this.facets.projects.find(({ path }) => this.#names.get(path) === name)?.path ?? given;
  }
}

/** Renders a list of the values that exist. A chosen value that does not exist is listed too. */
function choiceField(
  name: string,
  label: string,
  chosen: string | undefined,
  values: string[],
  nameOf = (value: string) => value,
): Markup {
  const choices = [...new Set(chosen ? [...values, chosen] : values)]
    .map((value) => [value, nameOf(value)] as const)
    .sort((a, b) => a[1].localeCompare(b[1]));
  return selectField(name, label, chosen, [["", "Any"], ...choices]);
}

const dateField = (name: string, label: string, value: string | undefined) =>
  html`<label>${label}<input type="date" name="${name}" value="${value}" min="1970-01-01" max="9999-12-31"></label>`;

/** Renders the filter fields. `usualPeriod` is the preset that the page opens on. */
export function filterFields(request: RequestContext, choices: FilterChoices, usualPeriod: string): Markup {
  const { project, source, branch, model, from, to } = filterParams(request);
  const { projects, sources, branches } = choices.facets;
  const paths = projects.map(({ path }) => path);
  const period = periodName(request, usualPeriod);
  // The usual period has an empty value, which keeps it out of the address.
  const optionValue = (name: string) => (name === usualPeriod ? "" : name);
  const periods = [...PRESETS].map(([name, [label]]) => [optionValue(name), label] as const);
  const fields = [
    request.store.isOnDisk &&
      choiceField("project", "Project", choices.projectPath(project), paths, (path) =>
        choices.projectName(path),
      ),
    choiceField("source", "Agent", source, sources, agentName),
    choiceField("branch", "Branch", branch, branches),
    model !== undefined && choiceField("model", "Model", model, []),
    selectField("period", "Period", optionValue(period), [...periods, [CHOSEN_DATES, "Chosen dates"]]),
    dateField("from", "From", from),
    dateField("to", "To", to),
  ];
  return html`<div class="fields">${fields}<button class="apply">Apply</button></div>`;
}

/** Renders a form's results. If the form holds a mistake, the results name it, so that the form stays. */
export async function formResults(render: () => Promise<Markup>): Promise<Pick<WebPage, "body" | "status">> {
  try {
    return { body: html`<div id="results">${await render()}</div>` };
  } catch (error) {
    if (!(error instanceof TurnlogError) || error.code !== "bad_usage") throw error;
    return {
      body: html`<div id="results">${emptyNotice("That did not work", error.message)}</div>`,
      status: 400,
    };
  }
}
