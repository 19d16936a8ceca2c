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
  /** Null unless the provider priced every request. Unknown is not zero. */
  costUsd: number | null;
  /**
   * The reported cost where there is one, else the list price; null if no request has either. It and
   * `unpricedRequests`, which it leaves out, are in usage reports and detailed inspections, and not in lists.
   */
  estimatedUsd?: number | null;
  unpricedRequests?: number;
}

/** What a usage report can be grouped by. */
export const PERIODS = ["day", "week", "month"] as const;
export const GROUPINGS = [...PERIODS, "model", "project", "session", "source", "profile"] as const;
export type Period = (typeof PERIODS)[number];
export type Grouping = (typeof GROUPINGS)[number];

/** Dollars for a million tokens. Cached tokens cost as much as input, unless they have a price of their own. */
export interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** For the writes that are kept for an hour. */
  cacheWrite1h?: number;
}

/** What one model request used. */
export interface UsageReport extends Tokens {
  /** Names the request: its response id, else `<session>:<seq>`. The last report of a key wins. */
  key: string;
  costUsd?: number;
  model?: string;
  /** Copied from the session that this one forks, which is the one that paid. */
  inherited?: true;
  /** The provider's own object. */
  raw?: JsonObject;
}

/** A report that gets its key, if it has none, when it is appended. */
export type UsageDraft = Omit<UsageReport, "key"> & { key?: string };

/** A token count from a provider, which may leave it out, send null, or put it in quotes. */
export const tokens = (value: unknown): number =>
  Math.max(0, asNumber(typeof value === "string" ? Number(value) : value) ?? 0);

export const totalTokens = (usage: Tokens): number =>
  usage.input + usage.output + usage.cacheRead + usage.cacheWrite;

/** For providers whose prompt count includes the cached tokens. */
export function splitPrompt(prompt: unknown, cached: unknown, written: unknown) {
  const cacheRead = tokens(cached);
  const cacheWrite = tokens(written);
  return { input: Math.max(0, tokens(prompt) - cacheRead - cacheWrite), cacheRead, cacheWrite };
}
