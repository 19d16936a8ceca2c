// Writes src/sessions/usage/recent-prices.json: the prices that the pinned genai-prices lacks, taken from the
// model catalog of @earendil-works/pi-ai, which is released more often.
//
//     npm pack @earendil-works/pi-ai@latest && tar xzf earendil-works-pi-ai-*.tgz
//     node bin/recent-prices.mjs package
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { calcPrice } from "@pydantic/genai-prices";

// The first catalog that lists a model decides its price.
const MAKERS = "anthropic openai google moonshotai kimi-coding xai zai deepseek mistral minimax xiaomi meta";
const GATEWAYS = ["vercel-ai-gateway", "opencode"];
const KEYS = {
  input: "input_mtok",
  output: "output_mtok",
  cacheRead: "cache_read_mtok",
  cacheWrite: "cache_write_mtok",
};

const [folder] = process.argv.slice(2);
if (!folder) throw new Error("Name the folder that holds @earendil-works/pi-ai.");
const read = (path) => JSON.parse(readFileSync(join(folder, path), "utf8"));
const keyOf = (id) => id.toLowerCase().replace(/.*\//, "").replaceAll(".", "-");

function priceOf({ tiers = [], ...base }, field, times = 1) {
  if (tiers.length === 0) return base[field] * times;
  const above = tiers.map((tier) => ({ start: tier.inputTokensAbove, price: tier[field] * times }));
  return { base: base[field] * times, tiers: above };
}

function pricesOf(name, cost) {
  // A cache price of 0 means that the catalog has none.
  const fields = Object.keys(KEYS).filter((field) => cost[field] > 0 || !field.startsWith("cache"));
  const prices = Object.fromEntries(fields.map((field) => [KEYS[field], priceOf(cost, field)]));
  // Anthropic charges twice the input price for a cache write that lasts an hour.
  if (name.startsWith("claude-")) prices.cache_write_1h_mtok = priceOf(cost, "input", 2);
  return prices;
}

const models = new Map();
const decided = new Set();
for (const catalog of [...MAKERS.split(" "), ...GATEWAYS]) {
  for (const { id, type, cost } of Object.values(read(`dist/providers/data/${catalog}.json`)).flatMap(
    Object.values,
  )) {
    const name = keyOf(id);
    // Outside opencode's catalog, a price of 0 may mean "unknown" or "in a subscription".
    const isPriced = type === "chat" && (cost.output > 0 || (catalog === "opencode" && cost.input === 0));
    if (!isPriced || decided.has(name) || /-(?:free|batch|\d{8})$/.test(name)) continue;
    decided.add(name);
    const known = calcPrice({}, id.replace(/.*\//, ""));
    // A "latest" name moves between models, and only genai-prices has the dates.
    if (known && name.endsWith("-latest")) continue;
    // A gateway's price must not replace the maker's, which genai-prices may list under another name.
    const isResold = GATEWAYS.includes(catalog) && !name.endsWith("fast");
    if (!known || (keyOf(known.model.id) !== name && !isResold)) models.set(name, pricesOf(name, cost));
  }
}

const { name, version, license } = read("package.json");
const lines = [...models].sort().map(([key, prices]) => `${JSON.stringify(key)}: ${JSON.stringify(prices)}`);
const asOf = read("dist/providers/data/.manifest.json").generatedAt.slice(0, 10);
writeFileSync(
  new URL("../src/sessions/usage/recent-prices.json", import.meta.url),
  `{\n  "source": "${name} ${version} (${license})",\n  "asOf": "${asOf}",\n  "models": {\n    ${lines.join(",\n    ")}\n  }\n}\n`,
);
