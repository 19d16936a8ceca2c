/** Recent versions report each request. Older ones give only totals, as they exit, so a killed run's usage is unknown. */
import { asObject, asString, type JsonObject, stringOf } from "../../model/json.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { reported } from "../fields.js";

const COUNTS = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"];

/** `cost` counts premium requests, not dollars. */
function usageOf(counts: JsonObject, key: string, model: string | undefined): UsageDraft | undefined {
  const prompt = splitPrompt(counts.inputTokens, counts.cacheReadTokens, counts.cacheWriteTokens);
  return reported({ key, ...prompt, output: tokens(counts.outputTokens), model });
}

export function requestUsage(line: JsonObject, memory: JsonObject): UsageDraft | undefined {
  const counts = asObject(asObject(line.data).usage);
  memory.itemized = true;
  return usageOf(counts, `copilot:${stringOf(line.id)}`, asString(counts.model));
}

/**
 * What a shutdown adds, for each model. After a resume its totals either run on or start again. They run on
 * if none has fallen, and they count the earlier requests as well as the replies since.
 */
export function shutdownUsage(line: JsonObject, memory: JsonObject): UsageDraft[] {
  const models = Object.entries(asObject(asObject(line.data).modelMetrics)).map(([model, metrics]) => {
    const { usage, requests } = asObject(metrics);
    const counts = COUNTS.map((name) => [name, tokens(asObject(usage)[name])] as const);
    return [model, { ...Object.fromEntries(counts), requests: tokens(asObject(requests).count) }] as [
      string,
      JsonObject,
    ];
  });
  const [before, now] = [asObject(memory.totals), Object.fromEntries(models)];
  const requests = (totals: JsonObject) =>
    Object.values(totals).reduce<number>((sum, counts) => sum + tokens(asObject(counts).requests), 0);
  const runsOn =
    requests(now) >= requests(before) + tokens(memory.replies) &&
    Object.entries(before).every(([model, counts]) =>
      COUNTS.every((name) => tokens(asObject(now[model])[name]) >= tokens(asObject(counts)[name])),
    );
  const { itemized } = memory;
  Object.assign(memory, { totals: models.length > 0 ? now : before, replies: 0, itemized: undefined });
  if (itemized) return [];
  return models.flatMap(([model, counts]) => {
    const earlier = runsOn ? asObject(before[model]) : {};
    const added = COUNTS.map((name) => [name, tokens(counts[name]) - tokens(earlier[name])]);
    return usageOf(Object.fromEntries(added), `copilot:${stringOf(line.id)}:${model}`, model) ?? [];
  });
}
