/** The filters shared by the list, the search and the Spending page: URL parameters and form fields. */

import { AGENTS } from "../agents/registry.js";
import type { SessionFilter } from "../catalog/filter.js";
import { TurnlogError } from "../model/errors.js";
import { localTime } from "../model/figures.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { inputField, selectField } from "./layout.js";
import type { RequestContext } from "./request-context.js";

const NAMES = ["project", "source", "branch", "model", "from", "to"] as const;

/** Formats a date as YYYY-MM-DD. The server and the browser share a machine, and so a time zone. */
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

export const filterParams = (request: RequestContext): Record<(typeof NAMES)[number], string | undefined> =>
  Object.fromEntries(NAMES.map((name) => [name, request.param(name)])) as ReturnType<typeof filterParams>;

export const isFiltered = (request: RequestContext): boolean => NAMES.some((name) => request.param(name));

export function filterOf(request: RequestContext): SessionFilter {
  const { project, source, branch, model, from, to } = filterParams(request);
  const since = from === undefined ? undefined : dayStart(from);
  const until = to === undefined ? undefined : dayStart(to, 1);
  return { project, allProjects: project === undefined, source, branch, model, since, until };
}

/** Renders the filter fields. `projects` are the suggestions for the Project field. */
export function filterFields(request: RequestContext, projects: string[]): Markup {
  const { project, source, branch, model, from, to } = filterParams(request);
  const agents = [
    ["", "Any"],
    ["turnlog", "The library"],
    ...AGENTS.map(({ id, name }) => [id, name] as const),
  ] as const;
  return html`<div class="fields">${request.store.isOnDisk && inputField("project", "Project", project, "text", projects)}${selectField("source", "Agent", source, [...agents])}${inputField("branch", "Branch", branch)}${model && inputField("model", "Model", model)}${inputField("from", "From", from, "date")}${inputField("to", "To", to, "date")}<button>Apply</button></div>`;
}
