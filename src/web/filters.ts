/** The filters that the list, the search and the Spending page share, as an address has them and as a form shows them. */

import { AGENTS } from "../agents/registry.js";
import type { SessionFilter } from "../catalog/filter.js";
import { TurnlogError } from "../model/errors.js";
import { localTime } from "../model/figures.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { inputField, selectField } from "./layout.js";
import type { RequestContext } from "./request-context.js";

const NAMES = ["project", "source", "branch", "model", "from", "to"] as const;

/** The server and the browser share a machine, and so a time zone. */
export const localDay = (date: Date): string => localTime(date.toISOString()).slice(0, 10);

/** The start of a day, or of one so many days later, in local time. */
export function dayStart(day: string, later = 0): Date {
  const date = new Date(/^\d{4}-\d\d-\d\d$/.test(day) ? `${day}T00:00` : Number.NaN);
  // Date takes 30 February for a day in March.
  if (date.getDate() !== Number(day.slice(-2)))
    throw new TurnlogError("bad_usage", `There is no day "${day}". A day is written as 2026-12-01.`);
  date.setDate(date.getDate() + later);
  return date;
}

export const filterParams = (visit: RequestContext): Record<(typeof NAMES)[number], string | undefined> =>
  Object.fromEntries(NAMES.map((name) => [name, visit.param(name)])) as ReturnType<typeof filterParams>;

export const isFiltered = (visit: RequestContext): boolean => NAMES.some((name) => visit.param(name));

export function filterOf(visit: RequestContext): SessionFilter {
  const { project, source, branch, model, from, to } = filterParams(visit);
  const since = from === undefined ? undefined : dayStart(from);
  const until = to === undefined ? undefined : dayStart(to, 1);
  return { project, allProjects: project === undefined, source, branch, model, since, until };
}

/** `projects` are offered as the person types. */
export function filterFields(visit: RequestContext, projects: string[]): Markup {
  const { project, source, branch, model, from, to } = filterParams(visit);
  const agents = [
    ["", "Any"],
    ["turnlog", "The library"],
    ...AGENTS.map(({ id, name }) => [id, name] as const),
  ] as const;
  return html`<div class="fields">${inputField("project", "Project", project, "text", projects)}${selectField("source", "Agent", source, [...agents])}${inputField("branch", "Branch", branch)}${model && inputField("model", "Model", model)}${inputField("from", "From", from, "date")}${inputField("to", "To", to, "date")}<button>Apply</button></div>`;
}
