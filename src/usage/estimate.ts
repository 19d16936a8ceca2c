/** What requests cost where the provider did not say. */
import { type Rates, type Tokens, totalTokens, type Usage } from "../model/usage.js";
import type { RateFinder } from "./prices.js";
import { addReport, noSums, type Sums } from "./sums.js";
import type { UsageRow } from "./tally.js";

export function costAt(
  rates: Rates,
  { input, output, cacheRead, cacheWrite, cacheWrite1h = 0 }: Tokens & Pick<UsageRow, "cacheWrite1h">,
): number {
  const write = rates.cacheWrite ?? rates.input;
  const writes = (cacheWrite - cacheWrite1h) * write + cacheWrite1h * (rates.cacheWrite1h ?? write);
  return (
    (input * rates.input + output * rates.output + cacheRead * (rates.cacheRead ?? rates.input) + writes) /
    1e6
  );
}

/** Sums, with what is known of the requests that came with no cost. */
export interface PricedSums extends Sums {
  cacheWrite1h: number;
  /** What they come to, in dollars. */
  listed: number;
  /** How many of them have no known price. */
  unlisted: number;
}

export const noPricedSums = (): PricedSums =>
  Object.assign(noSums(), { cacheWrite1h: 0, listed: 0, unlisted: 0 });

export const PRICED_FIELDS = Object.keys(noPricedSums()) as (keyof PricedSums)[];

export function addRequest(sums: PricedSums, request: UsageRow, ratesFor: RateFinder): PricedSums {
  addReport(sums, request);
  sums.cacheWrite1h += request.cacheWrite1h ?? 0;
  if (request.costUsd !== undefined || totalTokens(request) === 0) return sums;
  const rates = ratesFor(request);
  if (rates) sums.listed += costAt(rates, request);
  else sums.unlisted++;
  return sums;
}

export function addSums(sums: PricedSums, more: PricedSums): void {
  for (const field of PRICED_FIELDS) sums[field] += more[field];
}

/** The `prices` setting for a model: by its whole name, else by the longest start that ends in `*`. Case is ignored. */
export function ownRates(prices: Record<string, Rates>): (model?: string | null) => Rates | undefined {
  const entries = Object.entries(prices)
    .map(([name, rates]) => ({ name: name.toLowerCase(), rates }))
    .sort((a, b) => b.name.length - a.name.length);
  return (model) => {
    const wanted = (model ?? "unknown").toLowerCase();
    const whole = entries.find(({ name }) => name === wanted);
    return (whole ?? entries.find(({ name }) => name.endsWith("*") && wanted.startsWith(name.slice(0, -1))))
      ?.rates;
  };
}

/** `sums` are of one model's requests, which all came with a cost or all came without. */
export const repriced = (sums: PricedSums, rates: Rates | undefined): PricedSums =>
  rates && sums.priced === 0 ? { ...sums, listed: costAt(rates, sums), unlisted: 0 } : sums;

export type Estimate = Required<Pick<Usage, "estimatedUsd" | "unpricedRequests">>;

export function estimateOf({ cost, listed, priced, unpriced, unlisted }: PricedSums): Estimate {
  const isUnknown = priced === 0 && unlisted === unpriced;
  return {
    estimatedUsd: isUnknown ? null : Math.round((cost + listed) * 1e10) / 1e10,
    unpricedRequests: unlisted,
  };
}
