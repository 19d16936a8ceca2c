/** Estimates the cost of requests whose provider reported none, and of prompt cache misses. */
import { type Rates, type Tokens, totalTokens, type Usage } from "../../model/usage.js";
import type { RateFinder } from "./prices.js";
import { addReport, noSums, type Sums } from "./sums.js";
import type { UsageRow } from "./tally.js";

function costAt(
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

/** Usage totals, with estimates for the requests that came with no cost. */
export interface PricedSums extends Sums {
  cacheWrite1h: number;
  /** The estimated cost of the requests that came with no cost, in dollars. */
  listed: number;
  /** The number of requests that used tokens, and have neither a reported cost nor a known price. */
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

/** Returns a case-insensitive lookup in the `prices` setting: by exact model, else by longest `prefix*`. */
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

/**
 * Re-estimates one model's `sums` at `rates`, unless their cost was reported. `sums` must not mix requests
 * that have a reported cost with requests that have none.
 */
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

const MISSES_SHOWN = 3;

/** The smallest cache miss that counts. Caches work in blocks, and the end of a prompt often changes. */
const MIN_MISS = { tokens: 4096, share: 0.2 };

/** A prompt that has shrunk by more than this fraction was compacted or cleared, so it is not a miss. */
const MAX_SHRINK = 0.1;

export interface CacheMiss {
  /** The `seq` of the record that reported the request. */
  seq: number;
  time: string;
  model: string | null;
  /** How many tokens of the previous prompt were paid for again. */
  tokens: number;
  /** The time since the previous request to this model. */
  idleSeconds: number;
  /** The estimated extra cost, compared with reading those tokens from the cache. */
  extraUsd: number;
}

const promptOf = ({ input, cacheRead, cacheWrite }: UsageRow) => input + cacheRead + cacheWrite;

function missOf(request: UsageRow, last: UsageRow, ratesFor: RateFinder): CacheMiss | undefined {
  const { seq, time, model = null, input, cacheRead, cacheWrite, cacheWrite1h = 0 } = request;
  const tokens = Math.min(promptOf(last), promptOf(request)) - cacheRead;
  const isMiss = tokens >= MIN_MISS.tokens && tokens >= MIN_MISS.share * promptOf(last);
  const rates = isMiss && promptOf(request) >= (1 - MAX_SHRINK) * promptOf(last) && ratesFor(request);
  if (!rates) return undefined;
  const written = Math.max(0, cacheWrite - tokens);
  const hit = {
    ...request,
    input: input - Math.max(0, tokens - cacheWrite),
    cacheRead: cacheRead + tokens,
    cacheWrite: written,
    cacheWrite1h: cacheWrite && (cacheWrite1h * written) / cacheWrite,
  };
  const extraUsd = Math.round((costAt(rates, request) - costAt(rates, hit)) * 1e6) / 1e6;
  const idleSeconds = Math.max(0, Math.round((Date.parse(time) - Date.parse(last.time)) / 1000) || 0);
  return extraUsd > 0 ? { seq, time, model, tokens, idleSeconds, extraUsd } : undefined;
}

/** Returns the costliest cache misses among a session's `wanted` requests. Each model has its own cache. */
export function costliestCacheMisses(
  requests: UsageRow[],
  ratesFor: RateFinder,
  wanted: (request: UsageRow) => boolean,
): CacheMiss[] {
  const cached = new Set(
    requests.flatMap((each) => (each.cacheRead + each.cacheWrite > 0 ? [each.model] : [])),
  );
  const latest = new Map<string | undefined, UsageRow>();
  const misses: CacheMiss[] = [];
  for (const request of requests.toSorted((a, b) => a.seq - b.seq)) {
    if (!cached.has(request.model) || promptOf(request) === 0) continue;
    const last = latest.get(request.model);
    latest.set(request.model, request);
    const miss = last && wanted(request) && missOf(request, last, ratesFor);
    if (miss) misses.push(miss);
  }
  return misses.sort((a, b) => b.extraUsd - a.extraUsd).slice(0, MISSES_SHOWN);
}
