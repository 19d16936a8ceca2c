/** Reads the usage of a Roo Code or Cline task, from the log of what was shown: `ui_messages.json`. */
import { asArray, asObject, asString, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";
import { embedded, only, reported } from "../fields.js";
import { digest, isoTime, knownCost, type SourceEntry } from "../reader.js";

const AMOUNTS = ["tokensIn", "tokensOut", "cacheReads", "cacheWrites", "cost"];
/** The row in which Cline sums the requests whose messages it deleted, when a checkpoint was restored. */
const DELETED = "deleted_api_reqs";

/** Returns the counts of a row that the agent adds to its own total. */
function countsIn({ say, text, partial, contextCondense }: JsonObject): JsonObject | undefined {
  if (partial) return undefined;
  // Roo Code records only the cost of condensing a task.
  const { cost } = asObject(contextCondense);
  if (say === "condense_context") return knownCost(cost) ? { cost } : undefined;
  if (say !== "api_req_started" && say !== "subagent_usage" && say !== DELETED) return undefined;
  const counts = only(asObject(embedded(text)), ...AMOUNTS, "apiProtocol");
  return tokens(counts.tokensIn) + tokens(counts.tokensOut) > 0 ? counts : undefined;
}

/**
 * Returns a line for each request in the log. Deleted requests may have been imported before Cline deleted
 * them, so they are given as a total of the whole task. `switches` is `model_usage` in `task_metadata.json`,
 * where versions of Cline that name no model in the log record each change of model.
 */
export function requestLines(rows: JsonObject[], switches: JsonObject[]): Json[] {
  const lines: Json[] = [];
  const total: JsonObject = {};
  let deletion: JsonObject | undefined;
  for (const row of rows) {
    const counts = countsIn(row);
    if (!counts) continue;
    const chosen = switches.findLast(({ ts }) => Number(ts) <= Number(row.ts)) ?? switches[0];
    const model = asObject(row.modelInfo).modelId ?? chosen?.model_id;
    for (const name of AMOUNTS) total[name] = tokens(total[name]) + tokens(counts[name]);
    if (row.say === DELETED) deletion = { $request: total, $isTotal: true, ts: row.ts, model };
    else if (row.say === "subagent_usage")
      lines.push({ $request: counts, $isBatch: true, ts: row.ts, model });
    else lines.push({ $request: counts, ts: row.ts, model });
  }
  return deletion ? [...lines, deletion] : lines;
}

/** Notes that `model` was in use at a message's time. `memory.models` has one item for each change of model. */
export function noteModel(memory: JsonObject, model: string, until: Json | undefined): void {
  const earlier = asArray(memory.models);
  const isSame = latestModel(memory) === model;
  memory.models = [...(isSame ? earlier.slice(0, -1) : earlier), { model, until }];
}

export const latestModel = (memory: JsonObject): string | undefined =>
  asString(asObject(asArray(memory.models).at(-1)).model);

/** Returns the model of the first message from `time` on. A request is logged just before its messages. */
function modelAt(memory: JsonObject, time: Json | undefined): string | undefined {
  const found = asArray(memory.models).find((each) => Number(asObject(each).until) >= Number(time));
  return asString(asObject(found).model) ?? latestModel(memory);
}

/**
 * Reads a request's usage. Recent Roo Code includes cached tokens in `tokensIn`, but older versions and Cline
 * do not. They are taken to be included if the request has `apiProtocol`, which Cline never writes, and
 * `tokensIn` is at least the number of cached tokens.
 */
export function readRequest(line: JsonObject, memory: JsonObject): SourceEntry {
  const counts = asObject(line.$request);
  const prompt = tokens(counts.tokensIn);
  const cacheRead = tokens(counts.cacheReads);
  const cacheWrite = tokens(counts.cacheWrites);
  const includesCaches = counts.apiProtocol !== undefined && prompt >= cacheRead + cacheWrite;
  const usage = {
    ...(includesCaches
      ? splitPrompt(prompt, cacheRead, cacheWrite)
      : { input: prompt, cacheRead, cacheWrite }),
    output: tokens(counts.tokensOut),
    costUsd: knownCost(counts.cost),
    model: asString(line.model) ?? modelAt(memory, line.ts),
  };
  const isTotal = line.$isTotal === true;
  return {
    draft: { type: "usage", usage, time: isoTime(line.ts), native: line },
    key: `request:${isTotal ? digest(JSON.stringify(counts)) : stringOf(line.ts)}`,
    isTotal,
  };
}

/** Reads the counts that Cline copies onto a reply. They do not tell cache reads from cache writes. */
export function readMetrics(metrics: JsonObject, model: string | undefined): UsageDraft | undefined {
  const { prompt, completion, cached } = asObject(metrics.tokens);
  return reported({
    input: tokens(prompt),
    output: tokens(completion),
    cacheRead: tokens(cached),
    cacheWrite: 0,
    costUsd: knownCost(metrics.cost),
    model,
  });
}
