/** Usage reports: for one session, or for the whole store. */

import { isAbsolute } from "node:path";
import { checkChoice, checkDate } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import type { Usage } from "../model/usage.js";
import { storeRecords } from "../storage/store-log.js";
import { countOnce } from "../usage/count-once.js";
import type { Share } from "../usage/report.js";
import {
  breakDown,
  GROUPINGS,
  type Grouping,
  localDay,
  type UsageBreakdown,
  type UsageTotals,
} from "../usage/report.js";
import type { UsageRow } from "../usage/tally.js";
import { usageRow } from "../usage/tally.js";
import { familyOf, findSession, upToDate } from "./list.js";
import { findExactly } from "./resolve.js";
import type { StoreContext } from "./store-context.js";
import { summariesWhere, warnOfDamage } from "./summaries.js";
import type { Summed } from "./usage-index.js";
import { asSummed, possibleCopies, refreshUsage, requestsOf, summedUsage } from "./usage-index.js";

export interface UsageOptions {
  /** Only this session's own requests. */
  session?: string;
  /** `model` for a session, else `day`, in local time. */
  by?: Grouping;
  since?: Date;
}

export interface UsageResult extends UsageBreakdown {
  /** For a session: its total with its descendants', if it has any, and what it took over as a fork. */
  withChildren?: UsageTotals;
  inherited?: Usage;
}

/** What a session's requests are listed under. A child's go under its root's. */
interface Account {
  session: string;
  label: string | null;
  project: string | null;
}

function accountsOf(context: StoreContext, sessions: Summary[]): Map<string, Account> {
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const projects = new Map<string, string>();
  return new Map(
    sessions.map((session) => {
      const line = new Set([session]);
      for (const each of line) line.add(byId.get(each.parentId ?? "") ?? each);
      const { id, name, title, workdir } = [...line].at(-1) ?? session;
      if (workdir && !projects.has(workdir))
        projects.set(workdir, isAbsolute(workdir) ? context.rootOf(workdir) : workdir);
      return [
        session.id,
        { session: id, label: name ?? title, project: projects.get(workdir ?? "") ?? null },
      ];
    }),
  );
}

function sharesOf(summed: Summed[], by: Grouping, accountOf: (id: string) => Account | undefined): Share[] {
  return summed.map(({ id, time, model, sums }) => ({
    key: by === "day" ? localDay(time) : by === "model" ? model : accountOf(id)?.[by],
    label: accountOf(id)?.label,
    sums,
  }));
}

/** The requests of ephemeral sessions, newest first. */
const ephemeralRequests = ({ home, scope }: StoreContext) =>
  [...storeRecords(home)]
    .reverse()
    .flatMap((record) =>
      record.type === "usage" && (scope === undefined || record.scope === scope) ? [record] : [],
    );

/** `stored` are requests that count elsewhere. */
function ephemeralShares(
  context: StoreContext,
  records: ReturnType<typeof ephemeralRequests>,
  stored: UsageRow[],
  by: Grouping,
  since?: number,
): Share[] {
  const [, ...counted] = countOnce([
    stored,
    ...records.map(({ seq, time, usage }) => [usageRow(seq, time, usage)]),
  ]);
  return records.flatMap(({ session, workdir }, index) =>
    sharesOf(asSummed(session, counted[index] ?? [], since), by, () => ({
      session,
      label: "(ephemeral)",
      project: by === "project" ? context.rootOf(workdir) : null,
    })),
  );
}

async function usageOfStore(context: StoreContext, by: Grouping, since?: number): Promise<UsageResult> {
  const { home, catalog } = context;
  const ephemeral = ephemeralRequests(context);
  const column = by === "day" ? "period" : by === "model" ? by : "id";
  const { summed, sessions, copies } = catalog.read(
    (db) => {
      warnOfDamage(home, db);
      refreshUsage(home, db);
      return {
        summed: summedUsage(home, db, column, since),
        sessions: column === "id" ? summariesWhere(db, "WHERE readable") : [],
        copies: possibleCopies(
          home,
          db,
          ephemeral.map(({ seq, time, usage }) => usageRow(seq, time, usage)),
        ),
      };
    },
    { writes: true },
  );
  const accounts = accountsOf(context, await upToDate(context, sessions));
  return breakDown(
    [
      ...sharesOf(summed, by, (id) => accounts.get(id)),
      ...ephemeralShares(context, ephemeral, copies, by, since),
    ],
    by,
  );
}

/** The index counts a request once in the whole store, so there one scope's total could depend on another's. */
async function usageOfScope(
  context: StoreContext,
  scope: string,
  by: Grouping,
  since?: number,
): Promise<UsageResult> {
  const { home, catalog } = context;
  const sessions = catalog.read((db) =>
    summariesWhere(db, "WHERE scope = ? AND readable ORDER BY created, id", scope),
  );
  const accounts = accountsOf(context, await upToDate(context, sessions));
  const counted = countOnce(sessions.map((session) => requestsOf(home, session)));
  const summed = sessions.flatMap(({ id }, index) => asSummed(id, counted[index] ?? [], since));
  return breakDown(
    [
      ...sharesOf(summed, by, (id) => accounts.get(id)),
      ...ephemeralShares(context, ephemeralRequests(context), counted.flat(), by, since),
    ],
    by,
  );
}

async function usageOfSession(
  context: StoreContext,
  reference: string,
  by: Grouping,
  since?: number,
): Promise<UsageResult> {
  const { home, catalog } = context;
  catalog.read((db) => warnOfDamage(home, db));
  const ephemeral = ephemeralRequests(context).filter(({ session }) => session === reference);
  if (ephemeral.length > 0 && findExactly(catalog, reference).length === 0)
    return breakDown(ephemeralShares(context, ephemeral, [], by, since), by);

  const session = await findSession(context, reference);
  const family = await familyOf(context, session.id);
  const [accounts, requests] = [accountsOf(context, family), family.map((each) => requestsOf(home, each))];
  const report = (sessions: UsageRow[][]) =>
    breakDown(
      sharesOf(asSummed(session.id, countOnce(sessions).flat(), since), by, (id) => accounts.get(id)),
      by,
    );
  return {
    ...report(requests.slice(0, 1)),
    withChildren: family.length > 1 ? report(requests).total : undefined,
    inherited: session.inheritedUsage ?? undefined,
  };
}

export function usage(context: StoreContext, options: UsageOptions): Promise<UsageResult> {
  const { session, since, by = session === undefined ? "day" : "model" } = options;
  checkChoice("by", by, GROUPINGS);
  checkDate("since", since);
  if (session === undefined && context.scope !== undefined)
    return usageOfScope(context, context.scope, by, since?.getTime());
  return session === undefined
    ? usageOfStore(context, by, since?.getTime())
    : usageOfSession(context, session, by, since?.getTime());
}
