/** List prices, from a table that comes with turnlog. Nothing is fetched. */
import type { calcPrice, ModelPrice, PriceCalculation } from "@pydantic/genai-prices";
import type { Rates } from "../../model/usage.js";
import { requireInstalled } from "../../storage/packages.js";
import type { UsageRow } from "./tally.js";

/** The date of the pinned table. The index stores costs, so a new table needs a new index `VERSION`. */
export const PRICES_AS_OF = "2026-10-15";

/** How long a looked-up price is reused. Prices vary by date and time of day, on quarter-hour boundaries. */
const STEADY_MS = 15 * 60 * 1000;

/** Returns the spellings to try for a model: as given, as its maker names it, and as hosts and routers do. */
function spellingsOf(model: string): [name: string, providerId?: string][] {
  const bare = model
    .slice(model.lastIndexOf("/") + 1)
    .replace(/^(?:\w+\.)?anthropic\.|-v\d+:\d+$/g, "")
    .replace("@", "-");
  const host = model.includes("/") ? "openrouter" : "aws";
  return [...(model.includes("/") ? [] : [[model] as [string]]), [bare], [model, host], [bare, "zai"]];
}

/** Loaded on demand, since loading takes as long as starting Node, and cached sums do not need the table. */
let table: { calcPrice: typeof calcPrice } | undefined;

function lookUp(model: string, timestamp: Date): PriceCalculation | undefined {
  table ??= requireInstalled<NonNullable<typeof table>>("@pydantic/genai-prices");
  for (const [name, providerId] of spellingsOf(model)) {
    const found = table.calcPrice({}, name, { providerId, timestamp });
    if (found) return found;
  }
  return undefined;
}

/** Picks the rates for a prompt's size. The package's own arithmetic is too slow for a whole store. */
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

/** Returns the rates for a request's date and prompt size, or undefined if its model is not listed. */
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
