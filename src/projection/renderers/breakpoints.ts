/** Anthropic's cache markers. Moving one changes neither the cached prefix nor what reasoning is bound to. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "../../model/json.js";

const MOST = 4;

interface Body {
  system?: Json;
  tools?: JsonObject[];
  messages: JsonObject[];
}

const blocksOf = (content: Json | undefined): JsonObject[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : asArray(content).filter(isObject);

const canBeMarked = ({ type }: JsonObject) => type !== "thinking" && type !== "redacted_thinking";

/** Every block that may hold a marker, in the order that the cache reads them. */
function inOrder({ tools = [], system, messages }: Body): JsonObject[] {
  const blocks = [...asArray(system), ...messages.flatMap(({ content }) => asArray(content))].filter(
    isObject,
  );
  return [...tools, ...blocks.flatMap((block) => [...asArray(block.content).filter(isObject), block])];
}

/**
 * One after the tools and system prompt, which outlast every step, and one at the end. A third is where
 * the last request ended, since a read looks back only 20 blocks for an earlier write.
 */
function marked(body: Body): Body {
  for (const block of inOrder(body)) block.cache_control = undefined;
  // Every content is a list, or a message would change its shape when the marker moved on.
  const messages = body.messages.map(
    (message): JsonObject => ({ ...message, content: blocksOf(message.content) }),
  );
  const system = body.system === undefined ? undefined : blocksOf(body.system);
  const reply = messages.findLastIndex(({ role }) => role === "assistant");
  for (const blocks of [system ?? body.tools, messages[reply - 1]?.content, messages.at(-1)?.content]) {
    const last = blocksOf(blocks).findLast(
      (block) => canBeMarked(block) && asString(block.text)?.trim() !== "",
    );
    if (last) last.cache_control = { type: "ephemeral" };
  }
  return { ...body, system, messages };
}

/** Markers that came in with the messages pile up. The newest stay, and a short-lived one never precedes a long. */
function thinned(body: Body): Body {
  const holders = inOrder(body).filter((block) => block.cache_control);
  const fixed = inOrder({ ...body, messages: [] })
    .filter((block) => block.cache_control)
    .slice(1 - MOST);
  const kept = [...fixed, ...holders.filter((block) => !fixed.includes(block)).slice(fixed.length - MOST)];
  const lastLong = holders.findLastIndex(
    (block) => kept.includes(block) && asObject(block.cache_control).ttl === "1h",
  );
  for (const [index, block] of holders.entries()) {
    const tooEarly = index < lastLong && asObject(block.cache_control).ttl !== "1h";
    if (!kept.includes(block) || tooEarly || !canBeMarked(block)) block.cache_control = undefined;
  }
  return body;
}

export const withBreakpoints = (body: Body, place = false): Body =>
  (place ? marked : thinned)(structuredClone(body));
