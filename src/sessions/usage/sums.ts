import { type Tokens, totalTokens, type Usage, type UsageReport } from "../../model/usage.js";

/** Running totals of usage. */
export interface Sums extends Tokens {
  requests: number;
  cost: number;
  priced: number;
  /** Requests that used tokens and came with no price. */
  unpriced: number;
}

export const noSums = (): Sums => ({
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  requests: 0,
  cost: 0,
  priced: 0,
  unpriced: 0,
});

/** Adds a report to `sums` or, with a `sign` of -1, subtracts it. */
export function addReport(sums: Sums, report: UsageReport, sign: 1 | -1 = 1): void {
  sums.input += sign * report.input;
  sums.output += sign * report.output;
  sums.cacheRead += sign * report.cacheRead;
  sums.cacheWrite += sign * report.cacheWrite;
  sums.requests += sign;
  sums.cost += sign * (report.costUsd ?? 0);
  if (report.costUsd !== undefined) sums.priced += sign;
  else if (totalTokens(report) > 0) sums.unpriced += sign;
}

export function toUsage({ input, output, cacheRead, cacheWrite, cost, priced, unpriced }: Sums): Usage {
  const costUsd = priced > 0 && unpriced === 0 ? Math.round(cost * 1e10) / 1e10 : null;
  return { input, output, cacheRead, cacheWrite, costUsd };
}
