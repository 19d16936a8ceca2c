/** Writes the Anthropic Messages shape. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "../../model/json.js";
import { type Part, textPart } from "../../model/message.js";
import { writeBlock } from "../dialects/anthropic.js";
import type { Prepared, Renderer, Sendable } from "../repairs/target.js";
import { asUser, contentOf, isCommon, joined, systemText, without } from "./parts.js";
import type { AnthropicRequest } from "./requests.js";
import { toolsFor } from "./tools.js";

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

/** Anthropic's cache markers. Moving one changes neither the cached prefix nor what reasoning is bound to. */
const withBreakpoints = (body: Body, place = false): Body =>
  (place ? marked : thinned)(structuredClone(body));

/** A block as it came, but for what the API would refuse. */
function sendableBlock(part: Part, message: Sendable): Json {
  // Only the model may cite.
  if (part.type === "text" && message.role !== "assistant" && asArray(part.extra?.citations).length > 0)
    return writeBlock({ ...part, extra: without(part.extra, "citations") });
  if (part.type === "tool_call") return writeBlock({ ...part, input: part.input ?? {}, rawInput: undefined });
  if (part.type !== "tool_result") return writeBlock(part);
  return {
    type: "tool_result",
    tool_use_id: part.callId,
    content: contentOf(part, message.own, (inner) => sendableBlock(inner, message)),
    is_error: part.extra?.status === undefined ? part.isError : undefined,
    ...part.extra,
  };
}

/** Some models take a system message between the user's turn and their own. It goes only if it came that way. */
function placed(message: Sendable, index: number, all: Sendable[]): Sendable {
  const before = all[index - 1]?.role;
  const after = all[index + 1]?.role ?? "assistant";
  const fits = message.own && (before === "user" || before === "tool") && after === "assistant";
  return message.role === "system" && !fits ? asUser(message) : message;
}

function writeSystem({ setup, opening }: Prepared): Json | undefined {
  const text = systemText(setup);
  const blocks = Array.isArray(setup.system)
    ? setup.system.filter((block) => String(block.text).trim())
    : undefined;
  const recorded: Part[] =
    blocks?.map((data) => ({ type: "opaque", data: { type: "text", ...data } })) ??
    (text ? [textPart(text)] : []);
  const content = [...recorded, ...opening.flatMap((message) => message.content)];
  const [only] = recorded.length === 0 ? opening : [];
  const system: Sendable = { ...only, role: "system", content };
  return content.length === 0
    ? undefined
    : contentOf(system, system.own, (part) => sendableBlock(part, system));
}

export const anthropic: Renderer<AnthropicRequest> = {
  origin: "anthropic",
  takesTurns: true,
  ownIds: /^[\w-]{1,64}$/,
  replays: ({ extra }) => Boolean(extra?.signature || (extra?.type === "redacted_thinking" && extra.data)),
  takes: (media, { role, own, failed }) =>
    (role === "user" || (role === "tool" && !failed)) &&
    (isCommon(media) || (own && media.url !== undefined)),
  resumes: ({ extra }) => extra?.stop_reason === "pause_turn",

  render(prepared, { cacheBreakpoints }) {
    const turns = joined(prepared.messages.map(placed), (last, next) =>
      last.role === "tool"
        ? next.role === "tool" || next.continues === true
        : last.role === "assistant" && next.continues === true,
    );
    const messages = turns.map(
      (message): JsonObject => ({
        role: message.role === "tool" ? "user" : message.role,
        content: contentOf(message, message.own, (part) => sendableBlock(part, message)),
      }),
    );
    const request = {
      system: writeSystem(prepared),
      tools: toolsFor("anthropic", prepared.setup.tools),
      messages,
    };
    return withBreakpoints(request, cacheBreakpoints) as unknown as AnthropicRequest;
  },
};
