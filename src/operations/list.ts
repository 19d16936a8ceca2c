/** Listing sessions, a page at a time. */
import {
  choosePage,
  countSessions,
  EVERY_SESSION,
  FILTER_OPTIONS,
  type ListPlace,
  resolveFilter,
  SORT,
  type SortOrder,
} from "../catalog/filter.js";
import { upToDate } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { summariesOf, warnOfDamage } from "../catalog/summaries.js";
import { TurnlogError } from "../model/errors.js";
import { asArray, tryParse } from "../model/json.js";
import { checkedOnUse, checkOptions, LIMIT, type OptionsOf } from "../model/options.js";
import type { Summary } from "../model/summary.js";

export const LIST_OPTIONS = {
  ...FILTER_OPTIONS,
  sort: SORT,
  limit: LIMIT.about("the most sessions; 100 unless given"),
  /** From the page before. */
  cursor: checkedOnUse<string | null>(),
};
export type ListOptions = OptionsOf<typeof LIST_OPTIONS>;

export interface Listing {
  /** Newest first. */
  sessions: Summary[];
  /** How many pass the filter, including those beyond the limit. */
  total: number;
  /** Gives the next page; null at the end. */
  cursor: string | null;
  /** How many more there are in other projects. */
  elsewhere: number;
  /** The workspace that was listed; null for several, or all of them. */
  project: { id: string | null; path: string } | null;
}

const cursorAt = (sort: SortOrder, place: ListPlace): string =>
  Buffer.from(JSON.stringify([sort, ...place])).toString("base64url");

/** Where a page of a list ends. It names a place and not a count, so sessions that come or go do not shift the next page. */
function placeOf(sort: SortOrder, cursor: string | null | undefined): ListPlace | undefined {
  if (cursor === undefined || cursor === null) return undefined;
  const [order, time, id] = asArray(tryParse(Buffer.from(String(cursor), "base64url").toString()));
  if (order === sort && typeof time === "string" && typeof id === "string") return [time, id];
  throw new TurnlogError(
    "bad_usage",
    '"cursor" must be the one that the page before gave, with the same "sort".',
  );
}

export async function listSessions(context: StoreContext, options: ListOptions): Promise<Listing> {
  checkOptions("list", LIST_OPTIONS, options);
  const { sort = "updated", limit = 100 } = options;
  const after = placeOf(sort, options.cursor);
  const filter = await resolveFilter(context, options, { allProjects: false, archived: false, roots: true });
  const [only, another] = filter.projects ?? [];
  const project = only && !another ? { id: only.id, path: only.path } : null;
  const { sessions, ...counts } = context.catalog.read((db) => {
    const places = choosePage(db, filter, sort, limit + 1, after);
    const total = countSessions(db, filter);
    const ids = places.slice(0, limit).map(([, id]) => id);
    const last = places[limit - 1];
    const cursor = last && places.length > limit ? cursorAt(sort, last) : null;
    const elsewhere = filter.projects ? countSessions(db, { ...filter, projects: undefined }) - total : 0;
    // One that has lost its header no longer says which project it is in.
    warnOfDamage(context.home, db, ids);
    return { sessions: summariesOf(db, ids), total, cursor, elsewhere };
  });
  return { sessions: await upToDate(context, sessions), ...counts, project };
}

/** Those of all projects, with children and archived ones. */
export async function everySession(context: StoreContext): Promise<Summary[]> {
  return (await listSessions(context, { ...EVERY_SESSION, limit: Number.MAX_SAFE_INTEGER })).sessions;
}
