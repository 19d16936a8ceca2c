/** Formats numbers and times for display. `Intl` is avoided because loading it slows start-up. */
import type { Usage } from "./usage.js";

export const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

export function compact(count: number): string {
  const [size, suffix] = count >= 999.5e6 ? [1e9, "B"] : count >= 999.5e3 ? [1e6, "M"] : [1e3, "k"];
  return count < 1000 ? String(count) : `${(count / size).toFixed(count < 9.95 * size ? 1 : 0)}${suffix}`;
}

export const dollars = (cost: number | null): string =>
  cost === null ? "unknown" : `$${cost.toFixed(cost < 1 ? 4 : 2)}`;

export function localTime(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "unknown";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 16)
    .replace("T", " ");
}

/** Formats a cost. A leading `~` marks an estimate, and a trailing `+` means some requests had no price. */
export function costOf({ costUsd, estimatedUsd = null, unpricedRequests }: Usage): string | undefined {
  if (costUsd !== null) return dollars(costUsd);
  return estimatedUsd === null ? undefined : `~${dollars(estimatedUsd)}${unpricedRequests ? "+" : ""}`;
}

export function usageLine(usage: Usage): string {
  const { input, output, cacheRead, cacheWrite } = usage;
  const cost = costOf(usage) ? `, ${costOf(usage)}` : "";
  return `${grouped(input)} input, ${grouped(output)} output, ${grouped(cacheRead)} cache read, ${grouped(cacheWrite)} cache write${cost}`;
}

export function byteSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power === 0 ? 0 : 1)} ${["B", "kB", "MB", "GB"][power]}`;
}

/** Formats a length of time in at most two units, as in `45s`, `2h10m` or `3d4h`. */
export function shortDuration(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  const rest = (count: number, unit: string) => (count > 0 ? `${count}${unit}` : "");
  if (hours >= 24) return `${Math.floor(hours / 24)}d${rest(hours % 24, "h")}`;
  if (hours > 0) return `${hours}h${rest(minutes % 60, "m")}`;
  return minutes > 0 ? `${minutes}m` : `${Math.floor(ms / 1000)}s`;
}

/** Names a plan's window by its length, as in `5h` or `week`. */
export const windowName = (minutes: number): string =>
  minutes === 10_080 ? "week" : shortDuration(minutes * 60_000);
