/** Lists sessions, a page at a time. */
import { isAbsolute } from "node:path";
import type { Filter, ListPlace, SortOrder } from "../catalog/conditions.js";
import { EVERY_SESSION, FILTER_OPTIONS, resolveFilter, SORT } from "../catalog/filter.js";
import type { StoreContext } from "../catalog/store-context.js";
import { TurnlogError } from "../model/errors.js";
import { asArray, tryParse } from "../model/json.js";
import { boolean, checkedOnUse, checkOptions, LIMIT, type OptionsOf } from "../model/options.js";
import type { Summary } from "../model/summary.js";

export const LIST_OPTIONS = {
  ...FILTER_OPTIONS,
  sort: SORT,
  limit: LIMIT.about("the most sessions; 100 unless given"),
  /** The `cursor` that the previous page returned. */
  cursor: checkedOnUse<string | null>(),
  /** Also returns `facets`. */
  facets: boolean(),
};
export type ListOptions = OptionsOf<typeof LIST_OPTIONS>;

/** The values that filters can take, among all matching sessions, even beyond the limit. Each list is sorted. */
export interface Facets {
  /** Each project's root, with its sessions' working folders. A store in a database has no projects. */
  projects: { path: string; workdirs: string[] }[];
  branches: string[];
  sources: string[];
}

export interface Listing {
  /** The sessions on this page, newest first. */
  sessions: Summary[];
  /** How many sessions match the filter, including those beyond the limit. */
  total: number;
  /** Pass this to get the next page. Null on the last page. */
  cursor: string | null;
  /** How many more sessions match in other projects. */
  elsewhere: number;
  /** The workspace that was listed. Null if several or all were listed. */
  project: { id: string | null; path: string } | null;
  facets?: Facets;
}

const cursorAt = (sort: SortOrder, place: ListPlace): string =>
  Buffer.from(JSON.stringify([sort, ...place])).toString("base64url");

/** Decodes a cursor. It is a position, not a count, so added or deleted sessions do not shift pages. */
function placeOf(sort: SortOrder, cursor: string | null | undefined): ListPlace | undefined {
  if (cursor === undefined || cursor === null) return undefined;
  const [order, time, id] = asArray(tryParse(Buffer.from(String(cursor), "base64url").toString()));
  if (order === sort && typeof time === "string" && typeof id === "string") return [time, id];
  throw new TurnlogError("bad_usage", '"cursor" must come from the previous page, with the same "sort".');
}

const sortedOnce = (values: Iterable<string>) => [...new Set(values)].sort();

async function facetsOf(context: StoreContext, filter: Filter): Promise<Facets> {
  const { sources, branches, workdirs } = await context.storage.distinctValues(filter);
  const byRoot = new Map<string, string[]>();
  for (const workdir of sortedOnce(workdirs)) {
    const root = isAbsolute(workdir) ? context.rootOf(workdir) : workdir;
    byRoot.set(root, [...(byRoot.get(root) ?? []), workdir]);
  }
  return {
    projects: sortedOnce(byRoot.keys()).map((path) => ({ path, workdirs: byRoot.get(path) ?? [] })),
    branches: sortedOnce(branches),
    sources: sortedOnce(sources),
  };
}

export async function listSessions(context: StoreContext, options: ListOptions): Promise<Listing> {
  checkOptions("list", LIST_OPTIONS, options);
  const { sort = "updated", limit = 100 } = options;
  const after = placeOf(sort, options.cursor);
  const filter = await resolveFilter(context, options, { allProjects: false, archived: false, roots: true });
  const [only, another] = filter.projects ?? [];
  const project = only && !another ? { id: only.id, path: only.path } : null;
  const { sessions, total, last, elsewhere } = await context.storage.page(filter, sort, limit, after);
  const listing = { sessions, total, cursor: last ? cursorAt(sort, last) : null, elsewhere, project };
  return options.facets ? { ...listing, facets: await facetsOf(context, filter) } : listing;
}

/** Returns the sessions of all projects, including child and archived sessions. */
export async function everySession(context: StoreContext): Promise<Summary[]> {
  return (await listSessions(context, { ...EVERY_SESSION, limit: Number.MAX_SAFE_INTEGER })).sessions;
}
