import { totalTokens, type Usage } from "../model/usage.js";
import { addSums, noSums, type Sums, toUsage } from "./sums.js";

export const GROUPINGS = ["day", "model", "project", "session"] as const;
export type Grouping = (typeof GROUPINGS)[number];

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

export function localDay(time: number): string {
  const date = new Date(time);
  const pad = (value: number) => String(value).padStart(2, "0");
  return `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
}

/** Some requests, added up, and the row of the report that they belong in. */
export interface Share {
  key: string | null | undefined;
  label?: string | null;
  sums: Sums;
}

export function breakDown(shares: Iterable<Share>, by: Grouping): UsageBreakdown {
  const total = noSums();
  const groups = new Map<string, Share>();
  for (const { key, label = null, sums } of shares) {
    const group = groups.get(key ?? "unknown") ?? { key, label, sums: noSums() };
    groups.set(key ?? "unknown", group);
    addSums(group.sums, sums);
    addSums(total, sums);
  }
  const rows: UsageLine[] = Array.from(groups, ([key, { sums, label }]) => ({
    key,
    ...(by === "session" && { label }),
    ...totals(sums),
  }));
  rows.sort((a, b) => (by === "day" ? 0 : totalTokens(b) - totalTokens(a)) || (a.key < b.key ? -1 : 1));
  return { by, total: totals(total), rows };
}
