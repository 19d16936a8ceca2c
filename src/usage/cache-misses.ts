/** Requests that paid in full for a prompt which the one before had left in the cache. */
import { costAt } from "./estimate.js";
import type { RateFinder } from "./prices.js";
import type { UsageRow } from "./tally.js";

const SHOWN = 3;
/** Caches work in blocks, and the end of a prompt is often rewritten. Less than this is no miss. */
const LEAST = { tokens: 4096, share: 0.2 };
/** A prompt that has shrunk by more than this was compacted or cleared, and is a new one. */
const SHRUNK = 0.1;

export interface CacheMiss {
  /** The request's record. */
  seq: number;
  time: string;
  model: string | null;
  /** How much of the last prompt was paid for again. */
  tokens: number;
  /** Since the model's last request. */
  idleSeconds: number;
  /** What that cost beyond reading it from the cache, as an estimate. */
  extraUsd: number;
}

const promptOf = ({ input, cacheRead, cacheWrite }: UsageRow) => input + cacheRead + cacheWrite;

function missOf(request: UsageRow, last: UsageRow, ratesFor: RateFinder): CacheMiss | undefined {
  const { seq, time, model = null, input, cacheRead, cacheWrite, cacheWrite1h = 0 } = request;
  const tokens = Math.min(promptOf(last), promptOf(request)) - cacheRead;
  const isMiss = tokens >= LEAST.tokens && tokens >= LEAST.share * promptOf(last);
  const rates = isMiss && promptOf(request) >= (1 - SHRUNK) * promptOf(last) && ratesFor(request);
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

/** The dearest few in one session's requests, of those that are `wanted`. Each model has a cache of its own. */
export function dearestMisses(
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
  return misses.sort((a, b) => b.extraUsd - a.extraUsd).slice(0, SHOWN);
}
