import { asNumber, type JsonObject } from "./json.js";

/** Tokens in four buckets that never overlap, whatever the provider's own convention. */
export interface Tokens {
  /** Prompt tokens that were neither read from a cache nor written to one. */
  input: number;
  /** Generated tokens, reasoning included. */
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Usage extends Tokens {
  /** The reported cost in dollars. Null, not zero, unless the provider priced every request. */
  costUsd: number | null;
  /**
   * The sum of each request's reported cost or, failing that, its cost at list prices. Requests with neither
   * are left out. Null if no request has a price. Set in usage reports and inspections, but not in lists.
   */
  estimatedUsd?: number | null;
  /** How many requests `estimatedUsd` leaves out. */
  unpricedRequests?: number;
}

/** The time periods that a usage report can be grouped by. */
export const PERIODS = ["day", "week", "month"] as const;
export const GROUPINGS = [...PERIODS, "model", "project", "branch", "session", "source", "profile"] as const;
export type Period = (typeof PERIODS)[number];
export type Grouping = (typeof GROUPINGS)[number];

/** Prices in dollars per million tokens. Cached tokens cost the same as input unless priced separately. */
export interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** The price of cache writes that last for an hour. */
  cacheWrite1h?: number;
}

/** The tokens and cost of one model request. */
export interface UsageReport extends Tokens {
  /** An id for the request, by default `<session>:<seq>`. The last report with the same key wins. */
  key: string;
  costUsd?: number;
  model?: string;
  /** Set if a fork copied this report from its origin, the session that paid for the request. */
  inherited?: true;
  /** The provider's original usage object. */
  raw?: JsonObject;
}

/** A usage report that has not been appended yet. Appending fills in a missing key. */
export type UsageDraft = Omit<UsageReport, "key"> & { key?: string };

/** Reads a provider's token count, which may be missing, null or a string. An invalid count is 0. */
export const tokens = (value: unknown): number =>
  Math.max(0, asNumber(typeof value === "string" ? Number(value) : value) ?? 0);

export const totalTokens = (usage: Tokens): number =>
  usage.input + usage.output + usage.cacheRead + usage.cacheWrite;

/** Splits a prompt count that includes cached tokens into uncached input, cache reads and cache writes. */
export function splitPrompt(prompt: unknown, cached: unknown, written: unknown) {
  const cacheRead = tokens(cached);
  const cacheWrite = tokens(written);
  return { input: Math.max(0, tokens(prompt) - cacheRead - cacheWrite), cacheRead, cacheWrite };
}
