/** Usage reports: for one session, or for the whole store. */
import { isAbsolute } from "node:path";
import { exactMatches } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { summariesWhere, warnOfDamage } from "../catalog/summaries.js";
import { checkChoice, checkDate } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import type { Usage } from "../model/usage.js";
import { usageRows } from "../sessions/fold.js";
import { transcriptFile } from "../sessions/transcript.js";
import { ifPresent } from "../storage/files.js";
import { storeRecords } from "../storage/store-log.js";
import {
  breakDown,
  GROUPINGS,
  type Grouping,
  type SessionRequests,
  type UsageBreakdown,
  type UsageTotals,
} from "../usage/report.js";
import { usageRow } from "../usage/tally.js";
import { familyOf, findSession, upToDate } from "./listing.js";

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

function spendersOf(context: StoreContext, sessions: Summary[]): SessionRequests[] {
  const { home } = context;
  const byId = new Map(sessions.map((session) => [session.id, session]));
  const roots = new Map<string, string>();
  return sessions.map((session) => {
    const line = new Set([session]);
    for (const each of line) line.add(byId.get(each.parentId ?? "") ?? each);
    const root = [...line].at(-1) ?? session;
    const { workdir } = root;
    if (workdir && !roots.has(workdir))
      roots.set(workdir, isAbsolute(workdir) ? context.rootOf(workdir) : workdir);
    const rows =
      ifPresent(() => usageRows(home, transcriptFile(home, session.id, session.format), session.damaged)) ??
      [];
    return {
      session: root.id,
      label: root.name ?? root.title,
      project: roots.get(workdir ?? "") ?? null,
      rows,
    };
  });
}

function ephemeralSpenders(context: StoreContext): SessionRequests[] {
  return [...storeRecords(context.home)].reverse().flatMap((record) => {
    if (record.type !== "usage") return [];
    const rows = [usageRow(record.seq, record.time, record.usage)];
    return [{ session: record.session, label: "(ephemeral)", project: context.rootOf(record.workdir), rows }];
  });
}

export async function usage(context: StoreContext, options: UsageOptions): Promise<UsageResult> {
  const { session: reference, since, by = reference === undefined ? "day" : "model" } = options;
  checkChoice("by", by, GROUPINGS);
  checkDate("since", since);
  const all = context.catalog.read((db) => {
    warnOfDamage(context.home, db);
    // An original comes before its copies, which began at the same time.
    const order = "WHERE readable ORDER BY created, summary ->> 'copyOf' IS NOT NULL, id";
    return reference === undefined ? summariesWhere(db, order) : [];
  });
  if (reference === undefined) {
    return breakDown(
      [...spendersOf(context, await upToDate(context, all)), ...ephemeralSpenders(context)],
      by,
      since,
    );
  }
  const ephemeral = ephemeralSpenders(context).filter((spender) => spender.session === reference);
  if (ephemeral.length > 0 && context.catalog.read((db) => exactMatches(db, reference)).length === 0)
    return breakDown(ephemeral, by, since);

  const session = await findSession(context, reference);
  const family = spendersOf(context, await familyOf(context, session.id));
  return {
    ...breakDown(family.slice(0, 1), by, since),
    withChildren: family.length > 1 ? breakDown(family, by, since).total : undefined,
    inherited: session.inheritedUsage ?? undefined,
  };
}
