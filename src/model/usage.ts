import { asNumber, type JsonObject } from "./json.js";

/** Tokens in four buckets that never overlap, whatever the provider's own convention. */
export interface Usage {
  /** Prompt tokens that were neither read from a cache nor written to one. */
  input: number;
  /** Generated tokens, reasoning included. */
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Null unless the provider priced every request. Unknown is not zero. */
  costUsd: number | null;
}

/** What one model request used. */
export interface UsageReport extends Omit<Usage, "costUsd"> {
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

export const totalTokens = (usage: Omit<Usage, "costUsd">): number =>
  usage.input + usage.output + usage.cacheRead + usage.cacheWrite;

/** For providers whose prompt count includes the cached tokens. */
export function splitPrompt(prompt: unknown, cached: unknown, written: unknown) {
  const [cacheRead, cacheWrite] = [tokens(cached), tokens(written)];
  return { input: Math.max(0, tokens(prompt) - cacheRead - cacheWrite), cacheRead, cacheWrite };
}
