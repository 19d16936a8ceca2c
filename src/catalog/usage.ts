/** Usage reports: for one session, or for the whole store. */

import { isAbsolute } from "node:path";
import { checkChoice, TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { GROUPINGS, type Grouping, type Usage } from "../model/usage.js";
import type { Home } from "../storage/home.js";
import type { Database } from "../storage/sqlite.js";
import { storeRecords } from "../storage/store-log.js";
import { type CacheMiss, dearestMisses } from "../usage/cache-misses.js";
import { countOnce } from "../usage/count-once.js";
import { addRequest, estimateOf, noPricedSums, ownRates, repriced } from "../usage/estimate.js";
import { listRates, PRICES_AS_OF, type RateFinder } from "../usage/prices.js";
import { breakDown, isPeriod, periodOf, type UsageBreakdown, type UsageTotals } from "../usage/report.js";
import { type UsageRow, usageRow } from "../usage/tally.js";
import { presentPath, readRegistry } from "../workspaces/registry.js";
import { choose, type Filter } from "./filter.js";
import { familyOf, findSession, type SessionFilter, toFilter, upToDate } from "./list.js";
import { findExactly } from "./resolve.js";
import type { StoreContext } from "./store-context.js";
import { summariesWhere, warnOfDamage } from "./summaries.js";
import {
  asSummed,
  isWanted,
  possibleCopies,
  refreshUsage,
  requestsOf,
  type Summed,
  summedUsage,
} from "./usage-index.js";

/** `since`, `until` and `model` choose requests. The other filters choose sessions, in all projects unless one is named. */
export interface UsageOptions
  extends Pick<
    SessionFilter,
    | "since"
    | "until"
    | "model"
    | "source"
    | "branch"
    | "profile"
    | "group"
    | "project"
    | "repo"
    | "allProjects"
  > {
  /** Only this session's own requests. */
  session?: string;
  /** One grouping, or two. `model` for a session, else `day`, in local time. */
  by?: Grouping | readonly Grouping[];
}

export interface UsageResult extends UsageBreakdown {
  /** The date of the list prices behind the estimates. */
  pricesAsOf: string;
  /** The models that have requests with no price, and those that the `prices` setting priced. */
  unpricedModels: string[];
  ownPricedModels: string[];
  /** For a session: its total with its descendants', if it has any, and what it took over as a fork. */
  withChildren?: UsageTotals;
  inherited?: Usage;
  /** For a session: the few that cost the most, dearest first. */
  cacheMisses?: CacheMiss[];
}

interface UsageQuery {
  context: StoreContext;
  groupings: [Grouping] | [Grouping, Grouping];
  filter: Filter;
  /** Whether the filter leaves out any session. */
  narrows: boolean;
  listed: RateFinder;
  own: ReturnType<typeof ownRates>;
}

/** What a session's requests are listed under. A child's go under its root's session and project. */
interface Account {
  session: string;
  label: string | null;
  project: string | null;
  source: string;
  profile: string | null;
}

type Accounts = Map<string, Account>;

type AccountFields = Pick<
  Summary,
  "id" | "parentId" | "name" | "title" | "workdir" | "createdAt" | "source" | "profile"
>;

/** Every session, as far as its account needs it. Whole summaries would take longer than the report. */
function accountFieldsIn(home: Home, db: Database, withTitles: boolean): AccountFields[] {
  const registry = readRegistry(home);
  const sessions = db.column<AccountFields>(
    `json_object('id', id, 'parentId', parent_id, 'name', name, 'title', ${withTitles ? "summary ->> 'title'" : "NULL"},
      'workdir', workdir, 'createdAt', created, 'source', source, 'profile', profile)`,
    "sessions WHERE readable",
  );
  for (const session of sessions)
    session.workdir &&= presentPath(registry, session.workdir, session.createdAt);
  return sessions;
}

function accountsOf(context: StoreContext, sessions: AccountFields[]): Accounts {
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const projects = new Map<string, string>();
  return new Map(
    sessions.map((session) => {
      const line = new Set([session]);
      for (const each of line) line.add(byId.get(each.parentId ?? "") ?? each);
      const { id, name, title, workdir } = [...line].at(-1) ?? session;
      if (workdir && !projects.has(workdir))
        projects.set(workdir, isAbsolute(workdir) ? context.rootOf(workdir) : workdir);
      const [{ source, profile }, project = null] = [session, projects.get(workdir ?? "")];
      return [session.id, { session: id, label: name ?? title, project, source, profile }];
    }),
  );
}

function report({ groupings, own }: UsageQuery, summed: Summed[], accounts: Accounts): UsageResult {
  const [unpriced, ownPriced] = [new Set<string>(), new Set<string>()];
  const shares = summed.map(({ id, time, model, sums: atList }) => {
    const [account, sums] = [accounts.get(id), repriced(atList, own(model))];
    if (sums.unlisted > 0) unpriced.add(model ?? "unknown");
    if (sums !== atList) ownPriced.add(model ?? "unknown");
    const keys = groupings.map((by) =>
      isPeriod(by) ? periodOf(time, by) : by === "model" ? model : account?.[by],
    );
    return { keys, label: account?.label, sums };
  });
  return {
    ...breakDown(shares, groupings[0], groupings[1]),
    pricesAsOf: PRICES_AS_OF,
    unpricedModels: [...unpriced].sort(),
    ownPricedModels: [...ownPriced].sort(),
  };
}

/** The requests of the ephemeral sessions that pass the filter, newest first. They have no profile, group or branch. */
function ephemeralRequests({ context: { home, scope }, filter }: UsageQuery) {
  const { source = "turnlog", profile, group, branch, project } = filter;
  if (source !== "turnlog" || (profile ?? group ?? branch) !== undefined) return [];
  return [...storeRecords(home)]
    .reverse()
    .flatMap((record) =>
      record.type === "usage" && (scope === undefined || record.scope === scope) ? [record] : [],
    )
    .filter(({ workdir, time }) => project?.includes(workdir, time) ?? true);
}

type Ephemeral = ReturnType<typeof ephemeralRequests>;

const rowsOf = (records: Ephemeral) => records.map(({ seq, time, usage }) => usageRow(seq, time, usage));

/** Adds the sessions to `accounts`. `stored` are requests that count elsewhere. */
function sumEphemeral(
  query: UsageQuery,
  records: Ephemeral,
  stored: UsageRow[],
  accounts: Accounts,
): Summed[] {
  const [, ...counted] = countOnce([stored, ...rowsOf(records).map((row) => [row])]);
  return records.flatMap(({ session, workdir }, index) => {
    const project = query.groupings.includes("project") ? query.context.rootOf(workdir) : null;
    // A stored session may have the same id, and another project.
    const id = `${session} ${project}`;
    accounts.set(id, { session, label: "(ephemeral)", project, source: "turnlog", profile: null });
    return asSummed(id, counted[index] ?? [], query.filter, query.listed);
  });
}

/** The sessions that the filter allows, if it leaves any out. A request's own time and model are tested apart. */
function allowed({ context, filter, narrows }: UsageQuery): string[] | undefined {
  const sessions = { ...filter, since: undefined, until: undefined, model: undefined };
  return narrows ? context.catalog.read((db) => choose(db, sessions)) : undefined;
}

function usageOfStore(query: UsageQuery): UsageResult {
  const { context, groupings, filter } = query;
  const { home, catalog } = context;
  const [ephemeral, ids] = [ephemeralRequests(query), allowed(query)];
  const apart = {
    periods: groupings.some(isPeriod),
    sessions: groupings.some((by) => !isPeriod(by) && by !== "model"),
  };
  const { summed, sessions, copies } = catalog.read(
    (db) => {
      warnOfDamage(home, db);
      refreshUsage(home, db);
      return {
        summed: summedUsage(home, db, apart, { ...filter, ids }),
        sessions: apart.sessions ? accountFieldsIn(home, db, groupings.includes("session")) : [],
        copies: possibleCopies(home, db, rowsOf(ephemeral)),
      };
    },
    { writes: true },
  );
  const accounts = accountsOf(context, sessions);
  return report(query, summed.concat(sumEphemeral(query, ephemeral, copies, accounts)), accounts);
}

/** Each session's requests that no earlier one of them has. */
function sumSessions(query: UsageQuery, sessions: Summary[], requests: UsageRow[][]): Summed[] {
  const [counted, ids] = [countOnce(requests), allowed(query)];
  return sessions.flatMap(({ id }, index) =>
    (ids?.includes(id) ?? true) ? asSummed(id, counted[index] ?? [], query.filter, query.listed) : [],
  );
}

/** The index counts a request once in the whole store, so there one scope's total could depend on another's. */
async function usageOfScope(query: UsageQuery, scope: string): Promise<UsageResult> {
  const { context } = query;
  const sessions = context.catalog.read((db) =>
    summariesWhere(db, "WHERE scope = ? AND readable ORDER BY created, id", scope),
  );
  const accounts = accountsOf(context, await upToDate(context, sessions));
  const requests = sessions.map((session) => requestsOf(context.home, session));
  const ephemeral = sumEphemeral(query, ephemeralRequests(query), requests.flat(), accounts);
  return report(query, sumSessions(query, sessions, requests).concat(ephemeral), accounts);
}

async function usageOfSession(query: UsageQuery, reference: string): Promise<UsageResult> {
  const { context, filter, listed, own } = query;
  const { home, catalog } = context;
  catalog.read((db) => warnOfDamage(home, db));
  const ephemeral = ephemeralRequests(query).filter(({ session }) => session === reference);
  if (ephemeral.length > 0 && findExactly(catalog, reference).length === 0) {
    const accounts: Accounts = new Map();
    return report(query, sumEphemeral(query, ephemeral, [], accounts), accounts);
  }

  const session = await findSession(context, reference);
  const family = await familyOf(context, session.id);
  const [accounts, requests] = [accountsOf(context, family), family.map((each) => requestsOf(home, each))];
  const summed = sumSessions(query, family, requests);
  const ownSums = summed.filter(({ id }) => id === session.id);
  return {
    ...report(query, ownSums, accounts),
    withChildren: family.length > 1 ? report(query, summed, accounts).total : undefined,
    inherited: session.inheritedUsage ?? undefined,
    cacheMisses: dearestMisses(
      requests[0] ?? [],
      (request) => own(request.model) ?? listed(request),
      (request) => ownSums.length > 0 && !request.inherited && isWanted(request, filter),
    ),
  };
}

function groupingsIn({ by, session }: UsageOptions): UsageQuery["groupings"] {
  const given = [by ?? (session === undefined ? "day" : "model")].flat();
  for (const each of given) checkChoice("by", each, GROUPINGS);
  const [first, second] = given;
  if (first === undefined || given.length > 2 || first === second)
    throw new TurnlogError("bad_usage", "Usage is grouped by one thing, or by two different ones.");
  return second === undefined ? [first] : [first, second];
}

export async function usage(context: StoreContext, options: UsageOptions): Promise<UsageResult> {
  const groupings = groupingsIn(options);
  const everything = { ...options, archived: "both", roots: false, children: undefined } as const;
  const { filter } = await toFilter(context, everything, { allProjects: true, roots: false });
  const { project, source, branch, profile, group } = filter;
  const query: UsageQuery = {
    context,
    groupings,
    filter,
    narrows: (project ?? source ?? branch ?? profile ?? group) !== undefined,
    listed: listRates(),
    own: ownRates((await context.settings()).prices),
  };
  if (options.session !== undefined) return usageOfSession(query, options.session);
  return context.scope === undefined ? usageOfStore(query) : usageOfScope(query, context.scope);
}

/** A summary, with estimates in its own usage and in what it inherited. */
export async function withEstimates(context: StoreContext, session: Summary): Promise<Summary> {
  const [listed, own] = [listRates(), ownRates((await context.settings()).prices)];
  const [paid, inherited] = [noPricedSums(), noPricedSums()];
  for (const request of requestsOf(context.home, session))
    addRequest(request.inherited ? inherited : paid, request, () => own(request.model) ?? listed(request));
  return {
    ...session,
    usage: { ...session.usage, ...estimateOf(paid) },
    inheritedUsage: session.inheritedUsage && { ...session.inheritedUsage, ...estimateOf(inherited) },
  };
}
