/**
 * What each of Codex's requests used. A newer Codex writes a record for each request. An older one has only
 * running totals, which are often sent twice, may start again, and may be those of two counters in turn.
 */
import { asArray, asObject, asString, isObject, type JsonObject, stringOf } from "../../model/json.js";
import { splitPrompt, tokens, type UsageDraft } from "../../model/usage.js";

const COUNTS = ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];
const TOTALS_KEPT = 4;

type Counts = number[];

const countsIn = (usage: JsonObject): Counts => COUNTS.map((name) => tokens(usage[name]));
const minus = (a: Counts, b: Counts): Counts => a.map((count, index) => count - (b[index] ?? 0));
const isZero = (counts: Counts) => counts.every((count) => count === 0);
const covers = (a: Counts, b: Counts) => minus(a, b).every((count) => count >= 0);
const sum = (counts: Counts) => counts.reduce((total, count) => total + count, 0);

function draftOf([prompt, cached, written, output]: Counts, key: string, model: unknown): UsageDraft {
  return { key, ...splitPrompt(prompt, cached, written), output: tokens(output), model: asString(model) };
}

/** Which of the earlier totals, newest first, this one goes on from. */
function totalBefore(totals: Counts[], now: Counts, last: Counts | undefined): Counts | undefined {
  const below = totals.filter((total) => covers(now, total));
  if (!last) return below[0];
  if (isZero(minus(now, last))) return undefined;
  // A total that has grown by more than the last request includes one that was reported nowhere else.
  const [nearest] = below.filter((total) => covers(minus(now, total), last)).sort((a, b) => sum(b) - sum(a));
  return nearest ?? (below[0] === totals[0] ? below[0] : undefined);
}

/** `name` tells the line from every other, and is the same in a copy of it. */
export function countedUsage(info: JsonObject, memory: JsonObject, name: string): UsageDraft | undefined {
  const now = countsIn(asObject(info.total_token_usage));
  const last = isObject(info.last_token_usage) ? countsIn(info.last_token_usage) : undefined;
  const totals = asArray(memory.totals).map((total) => asArray(total).map(tokens));
  if (isZero(now) || totals.some((total) => isZero(minus(now, total)))) return undefined;
  const before = totalBefore(totals, now, last);
  memory.totals = [now, ...totals.filter((total) => total !== before)].slice(0, TOTALS_KEPT);
  const isKnown = memory.recorded || memory.unasked;
  memory.recorded = undefined;
  if (isKnown) return undefined;
  // A first total may include a parent's.
  return draftOf(before ? minus(now, before) : (last ?? now), `${name}:${now.join("-")}`, memory.model);
}

/** The running total that follows a record says the same again. */
export function recordedUsage(record: JsonObject, memory: JsonObject, name: string): UsageDraft | undefined {
  if (!isObject(record.usage)) return undefined;
  memory.recorded = true;
  const key = `${name}:${stringOf(record.response_id)}`;
  return draftOf(countsIn(record.usage), key, record.model ?? memory.model);
}

/** A segment goes on from an earlier total, which it may repeat before it has asked the model anything. */
export function forgetTotals(memory: JsonObject): void {
  Object.assign(memory, { totals: undefined, recorded: undefined, unasked: true });
}
