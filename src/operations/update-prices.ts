/** Fetches a newer table of list prices into the store. Nothing else in turnlog fetches prices. */
import { createReadStream } from "node:fs";
import type { ModelInfo, Provider } from "@pydantic/genai-prices";
import { z } from "zod";
import { messageOf, TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/ids.js";
import { checkOptions, DRY_RUN, type OptionsOf, text } from "../model/options.js";
import { genaiPrices, listingOf, type SavedPrices, savedPrices } from "../sessions/usage/price-table.js";
import { writeAtomically } from "../storage/files.js";
import { withoutWarnings } from "../storage/home.js";
import { jsonLines } from "../storage/json-lines.js";
import type { Environment } from "../workspaces/environment.js";

export const UPDATE_PRICES_OPTIONS = {
  /** The URL or path of a genai-prices table. By default `TURNLOG_PRICES_URL`, else that project's own. */
  from: text(),
  dryRun: DRY_RUN,
};
export type UpdatePricesOptions = OptionsOf<typeof UPDATE_PRICES_OPTIONS>;

export interface UpdatedPrices {
  dryRun: boolean;
  /** The number of entries in the table. A model has one for each provider that sells it. */
  models: number;
  /** False if the store already had the same table. */
  changed: boolean;
  pricesAsOf: string;
}

const MAX_BYTES = 16 * 2 ** 20;
const TIMEOUT_MS = 60_000;

const dollars = z.number().min(0);
const price = z
  .union([dollars, z.object({ base: dollars, tiers: z.array(z.object({ start: dollars, price: dollars })) })])
  .optional();
// Fields that turnlog does not use are dropped, so that a new kind of fee cannot make a table unreadable.
const prices = z.object({
  input_mtok: price,
  output_mtok: price,
  cache_read_mtok: price,
  cache_write_mtok: price,
  cache_write_1h_mtok: price,
});
const dated = z.object({ constraint: z.record(z.string(), z.string()).optional(), prices });
const match: z.ZodType = z.lazy(() =>
  z.union([
    z.strictObject({ or: z.array(match) }),
    z.strictObject({ and: z.array(match) }),
    // `RegExp` throws on a bad pattern.
    z.strictObject({ regex: z.string().refine((source) => new RegExp(source)) }),
    z.partialRecord(z.enum(["equals", "starts_with", "ends_with", "contains"]), z.string()),
  ]),
);
const model = z.object({
  id: z.string(),
  match,
  prices: z.union([z.array(dated).min(1), prices]),
  price_variants: z.array(dated.extend({ when: z.record(z.string(), z.string()) })).optional(),
});
const table = z.array(z.object({ id: z.string(), models: z.array(model) }));

async function download(url: string): Promise<AsyncIterable<Uint8Array>> {
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.ok && response.body) return response.body;
  await response.body?.cancel();
  throw new Error(`the server answered ${response.status}`);
}

async function readText(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const all: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error(`it is over ${MAX_BYTES / 2 ** 20} MiB`);
    all.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(all));
}

/** Parses a table, and prices each entry once, so that a flaw shows now and not in a later report. */
function parseTable(json: string, now: Date): Provider[] {
  const parsed = table.safeParse(JSON.parse(json));
  if (!parsed.success)
    throw new Error(`it is not a table of genai-prices (at /${parsed.error.issues[0]?.path.join("/")})`);
  const providers = parsed.data as Provider[];
  if (modelsIn(providers).length === 0) throw new Error("it lists no model");
  for (const entry of modelsIn(providers)) for (const fast of [false, true]) listingOf(entry)(now, fast);
  return providers;
}

const modelsIn = (providers: Provider[]): ModelInfo[] => providers.flatMap(({ models }) => models);

export async function updatePrices(
  environment: Environment,
  options: UpdatePricesOptions,
): Promise<UpdatedPrices> {
  checkOptions("updatePrices", UPDATE_PRICES_OPTIONS, options);
  const { home, env } = environment;
  const { dryRun = false } = options;
  const from = options.from ?? (env.TURNLOG_PRICES_URL || genaiPrices().REMOTE_DATA_JSON_URL);
  let providers: Provider[];
  try {
    const chunks = /^https?:\/\//i.test(from)
      ? await download(from)
      : createReadStream(environment.path(from));
    providers = parseTable(await readText(chunks), home.now());
  } catch (cause) {
    const reason = messageOf(Object(cause).cause ?? cause);
    const message = `Could not get prices from ${from}: ${reason}. The prices in use have not changed.`;
    throw new TurnlogError("io", message, { cause });
  }
  const saved: SavedPrices = {
    asOf: home.now().toISOString().slice(0, 10),
    digest: sha256(JSON.stringify(providers)),
    providers,
  };
  const changed = savedPrices(withoutWarnings(home))?.digest !== saved.digest;
  const { staging, prices: path } = home.paths;
  if (!dryRun) writeAtomically(path, jsonLines.encode(saved), { flush: home.flush, staging });
  return { dryRun, models: modelsIn(providers).length, changed, pricesAsOf: saved.asOf };
}
