import { asObject, asString, isObject, type JsonObject, stringOf } from "../../model/json.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { knownCost } from "../reader.js";

/** A fork copies messages under new ids, so the key comes from the request. Both versions give the same one. */
export function readUsage(message: JsonObject): UsageDraft | undefined {
  const counts = message.tokens;
  if (!isObject(counts)) return undefined;
  const { created } = asObject(message.time);
  const cache = asObject(counts.cache);
  const [input, said] = [tokens(counts.input), tokens(counts.output)];
  const [cacheRead, cacheWrite] = [tokens(cache.read), tokens(cache.write)];
  // Older versions count the reasoning within the output, which the total gives away.
  const output =
    tokens(counts.total) === input + said + cacheRead + cacheWrite ? said : said + tokens(counts.reasoning);
  // A request that was cut off reports nothing, which is not an unknown price.
  if (input + output + cacheRead + cacheWrite === 0) return undefined;
  const key = `opencode:${stringOf(created)}:${input}-${output}-${cacheRead}-${cacheWrite}`;
  return {
    key: created === undefined ? undefined : key,
    input,
    output,
    cacheRead,
    cacheWrite,
    costUsd: knownCost(message.cost),
    model: asString(message.modelID ?? asObject(message.model).id),
    raw: counts,
  };
}

/** A reply's figures come when it ends. */
export const replyUsage = (reply: JsonObject): UsageDraft | undefined =>
  asObject(reply.time).completed === undefined && reply.finish === undefined ? undefined : readUsage(reply);
