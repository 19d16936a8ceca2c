/** List prices, from a table that comes with turnlog. Nothing is fetched. */
import type { calcPrice, ModelPrice, PriceCalculation } from "@pydantic/genai-prices";
import type { Rates } from "../../model/usage.js";
import { requireInstalled } from "../../storage/packages.js";
import type { UsageRow } from "./tally.js";

/** When the pinned table was published. The index holds its prices, so a new table needs a new `VERSION` there. */
export const PRICES_AS_OF = "2026-10-15";

/** Prices change by date and by time of day, but never within a quarter of an hour. */
const STEADY_MS = 15 * 60 * 1000;

/** A model's name as hosts and routers spell it, then as its maker does. */
function spellingsOf(model: string): [name: string, providerId?: string][] {
  const bare = model
    .slice(model.lastIndexOf("/") + 1)
    .replace(/^(?:\w+\.)?anthropic\.|-v\d+:\d+$/g, "")
    .replace("@", "-");
  const host = model.includes("/") ? "openrouter" : "aws";
  return [...(model.includes("/") ? [] : [[model] as [string]]), [bare], [model, host], [bare, "zai"]];
}

/** It takes as long to load as Node does to start, and a report whose sums are up to date never needs it. */
let table: { calcPrice: typeof calcPrice } | undefined;

function lookUp(model: string, timestamp: Date): PriceCalculation | undefined {
  table ??= requireInstalled<NonNullable<typeof table>>("@pydantic/genai-prices");
  for (const [name, providerId] of spellingsOf(model)) {
    const found = table.calcPrice({}, name, { providerId, timestamp });
    if (found) return found;
  }
  return undefined;
}

/** The table's own arithmetic checks its input at length, which is too slow for a whole store's requests. */
function ratesOf(prices: ModelPrice, prompt: number): Rates {
  const rate = (name: string) => {
    const price = prices[name];
    if (typeof price !== "object") return price;
    const passed = price.tiers.filter(({ start }) => prompt > start).sort((a, b) => b.start - a.start);
    return passed[0]?.price ?? price.base;
  };
  return {
    input: rate("input_mtok") ?? 0,
    output: rate("output_mtok") ?? 0,
    cacheRead: rate("cache_read_mtok"),
    cacheWrite: rate("cache_write_mtok"),
    cacheWrite1h: rate("cache_write_1h_mtok"),
  };
}

/** Gives a request's rates, on its date and for the size of its prompt. Nothing if its model is not listed. */
export type RateFinder = (request: UsageRow) => Rates | undefined;

export function listRates(): RateFinder {
  const steady = new Map<string, ModelPrice | undefined>();
  const dated = new Map<string, ModelPrice>();
  const pricesAt = (model: string, time: number) => {
    const key = `${Math.floor(time / STEADY_MS)} ${model}`;
    if (!steady.has(model) && !dated.has(key)) {
      const found = lookUp(model, new Date(time));
      if (found && Array.isArray(found.model.prices)) dated.set(key, found.model_price);
      else steady.set(model, found?.model_price);
    }
    return steady.get(model) ?? dated.get(key);
  };
  return ({ model, time, input, cacheRead, cacheWrite }) => {
    const prices = model ? pricesAt(model, Date.parse(time) || 0) : undefined;
    return prices && ratesOf(prices, input + cacheRead + cacheWrite);
  };
}
