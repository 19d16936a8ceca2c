import { totalTokens, type Usage } from "../model/usage.js";
import { addReport, noSums, type Sums, toUsage } from "./sums.js";
import type { UsageRow } from "./tally.js";

export const GROUPINGS = ["day", "model", "project", "session"] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** The requests of one session, with what they are grouped under. */
export interface SessionRequests {
  /** The id of its root session, so that children roll up. */
  session: string;
  /** That session's name or title. */
  label: string | null;
  project: string | null;
  rows: Iterable<UsageRow>;
}

export interface UsageTotals extends Usage {
  requests: number;
  /** The share of prompt tokens that came from a cache; null if there were none. */
  cacheHitRate: number | null;
}

export interface UsageLine extends UsageTotals {
  /** The day, model, project path or session id. */
  key: string;
  label?: string | null;
}

export interface UsageBreakdown {
  by: Grouping;
  total: UsageTotals;
  rows: UsageLine[];
}

function totals(sums: Sums): UsageTotals {
  const prompt = sums.input + sums.cacheRead + sums.cacheWrite;
  const cacheHitRate = prompt > 0 ? Math.round((sums.cacheRead / prompt) * 1e4) / 1e4 : null;
  return { ...toUsage(sums), requests: sums.requests, cacheHitRate };
}

function localDay(time: string): string {
  const date = new Date(time);
  const pad = (value: number) => String(value).padStart(2, "0");
  return `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
}

/**
 * Adds up the sessions' own requests, each once. Pass the oldest session first: a request that several
 * hold, as resumed and imported copies do, goes to the first.
 */
export function breakDown(spenders: Iterable<SessionRequests>, by: Grouping, since?: Date): UsageBreakdown {
  const requests = new Map<string, { row: UsageRow; spender: SessionRequests }>();
  for (const spender of spenders) {
    for (const row of spender.rows) {
      if (row.inherited) continue;
      // Small servers repeat their ids, but two copies of one request also agree on its prompt.
      const key = `${row.key} ${row.input + row.cacheRead + row.cacheWrite}`;
      const held = requests.get(key);
      if (!held) requests.set(key, { row, spender });
      // A copy that was taken while the response was still streaming has the smaller count.
      else if (row.output > held.row.output) held.row = row;
    }
  }
  const total = noSums();
  const groups = new Map<string, { sums: Sums; label: string | null }>();
  for (const { row, spender } of requests.values()) {
    if (since && Date.parse(row.time) < since.getTime()) continue;
    const key = (by === "day" ? localDay(row.time) : by === "model" ? row.model : spender[by]) ?? "unknown";
    const group = groups.get(key) ?? { sums: noSums(), label: spender.label };
    groups.set(key, group);
    addReport(group.sums, row);
    addReport(total, row);
  }
  const rows: UsageLine[] = Array.from(groups, ([key, { sums, label }]) => ({
    key,
    ...(by === "session" && { label }),
    ...totals(sums),
  }));
  rows.sort((a, b) => (by === "day" ? 0 : totalTokens(b) - totalTokens(a)) || (a.key < b.key ? -1 : 1));
  return { by, total: totals(total), rows };
}
