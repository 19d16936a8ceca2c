import { type Grouping, PERIODS, type Period, totalTokens, type Usage } from "../../model/usage.js";
import { addSums, type Estimate, estimateOf, noPricedSums, type PricedSums } from "./estimate.js";
import { toUsage } from "./sums.js";

export const isPeriod = (by: Grouping | undefined): by is Period => PERIODS.some((period) => period === by);

export interface UsageTotals extends Omit<Usage, keyof Estimate>, Estimate {
  requests: number;
  /** The share of prompt tokens that came from a cache; null if there were no prompt tokens. */
  cacheHitRate: number | null;
}

export interface UsageLine extends UsageTotals {
  /** The row's value under the first grouping, such as a model, a session's id, or a week (as its Monday). */
  key: string;
  /** A session's name or title. */
  label?: string | null;
  /** Like `key`, for the second grouping. */
  thenKey?: string;
  thenLabel?: string | null;
}

export interface UsageBreakdown {
  by: Grouping;
  thenBy?: Grouping;
  total: UsageTotals;
  rows: UsageLine[];
}

export function totals(sums: PricedSums): UsageTotals {
  const prompt = sums.input + sums.cacheRead + sums.cacheWrite;
  const cacheHitRate = prompt > 0 ? Math.round((sums.cacheRead / prompt) * 1e4) / 1e4 : null;
  return { ...toUsage(sums), ...estimateOf(sums), requests: sums.requests, cacheHitRate };
}

/** Returns the local day, the week's Monday or the month that contains `time`. */
export function periodOf(time: number, period: Period): string {
  const date = new Date(time);
  if (period === "week") date.setDate(date.getDate() - ((date.getDay() + 6) % 7));
  const pad = (value: number) => String(value).padStart(2, "0");
  const month = `${date.getFullYear()}-${pad(date.getMonth() + 1)}`;
  return period === "month" ? month : `${month}-${pad(date.getDate())}`;
}

/** The totals of some requests, with their key under each grouping. */
export interface Share {
  keys: (string | null | undefined)[];
  label?: string | null;
  sums: PricedSums;
}

interface Group {
  key: string;
  label: string | null;
  sums: PricedSums;
  shares: Share[];
}

/** Groups shares by their key at `level`. Periods are sorted by date, and other groups by most tokens. */
function groupsOf(shares: Share[], level: number, by: Grouping): Group[] {
  const groups = new Map<string, Group>();
  for (const share of shares) {
    const key = share.keys[level] ?? "unknown";
    const group = groups.get(key) ?? { key, label: share.label ?? null, sums: noPricedSums(), shares: [] };
    groups.set(key, group);
    addSums(group.sums, share.sums);
    group.shares.push(share);
  }
  const size = ({ sums }: Group) => (isPeriod(by) ? 0 : totalTokens(sums));
  return [...groups.values()].sort((a, b) => size(b) - size(a) || (a.key < b.key ? -1 : 1));
}

export function breakDown(shares: Share[], by: Grouping, thenBy?: Grouping): UsageBreakdown {
  const total = noPricedSums();
  const rows = groupsOf(shares, 0, by).flatMap((group): UsageLine[] => {
    addSums(total, group.sums);
    const head = { key: group.key, ...(by === "session" && { label: group.label }) };
    if (!thenBy) return [Object.assign(head, totals(group.sums))];
    return groupsOf(group.shares, 1, thenBy).map(({ key, label, sums }) =>
      Object.assign({}, head, { thenKey: key }, thenBy === "session" && { thenLabel: label }, totals(sums)),
    );
  });
  return { by, ...(thenBy && { thenBy }), total: totals(total), rows };
}
