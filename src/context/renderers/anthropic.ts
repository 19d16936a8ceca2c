import { asArray, asObject, asString, isObject, type Json, type JsonObject } from "../../model/json.js";
import { type Part, textPart } from "../../model/message.js";
import { writeBlock } from "../dialects/anthropic.js";
import type { Prepared, Renderer, Sendable } from "../repairs/target.js";
import { asUser, contentOf, isCommon, joined, systemText, without } from "./parts.js";
import type { AnthropicRequest } from "./requests.js";
import { toolsFor } from "./tools.js";

const MAX_CACHE_MARKERS = 4;

interface Body {
  system?: Json;
  tools?: JsonObject[];
  messages: JsonObject[];
}

const blocksOf = (content: Json | undefined): JsonObject[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : asArray(content).filter(isObject);

const canBeMarked = ({ type }: JsonObject) => type !== "thinking" && type !== "redacted_thinking";

/** Lists the tools and content blocks, in the order that the prompt cache reads them. */
function inOrder({ tools = [], system, messages }: Body): JsonObject[] {
  const inMessages = messages.flatMap(({ content }) => asArray(content));
  const blocks = [...asArray(system), ...inMessages].filter(isObject);
  return [...tools, ...blocks.flatMap((block) => [...asArray(block.content).filter(isObject), block])];
}

/**
 * Replaces any cache markers with up to three new ones. The first follows the tools and the system prompt,
 * which rarely change. The last is at the end of the request. The other is where the previous request ended,
 * because Anthropic looks back only 20 blocks from a marker to find an earlier cache entry.
 */
function placeCacheMarkers(body: Body): Body {
  for (const block of inOrder(body)) block.cache_control = undefined;
  // Make every content a list, or a message would change shape when the marker moves to a later one.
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

/**
 * Makes the caller's cache markers valid. At most four are kept: up to three on the tools and the system
 * prompt, then the newest on messages. A short-lived marker before a one-hour marker is dropped, and so is a
 * marker on a thinking block.
 */
function trimCacheMarkers(body: Body): Body {
  const holders = inOrder(body).filter((block) => block.cache_control);
  const fixed = inOrder({ ...body, messages: [] })
    .filter((block) => block.cache_control)
    .slice(1 - MAX_CACHE_MARKERS);
  const kept = [
    ...fixed,
    ...holders.filter((block) => !fixed.includes(block)).slice(fixed.length - MAX_CACHE_MARKERS),
  ];
  const lastLong = holders.findLastIndex(
    (block) => kept.includes(block) && asObject(block.cache_control).ttl === "1h",
  );
  for (const [index, block] of holders.entries()) {
    const tooEarly = index < lastLong && asObject(block.cache_control).ttl !== "1h";
    if (!kept.includes(block) || tooEarly || !canBeMarked(block)) block.cache_control = undefined;
  }
  return body;
}

/** Converts a part to an Anthropic block, dropping or replacing fields that the API would reject. */
function sendableBlock(part: Part, message: Sendable): Json {
  // The API accepts citations only in assistant messages.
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

/** Turns a system message into a user one, unless it is Anthropic's own and between a prompt and a reply. */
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
    // Moving a cache marker invalidates neither the cached prefix nor the signatures of reasoning.
    const withMarkers = cacheBreakpoints ? placeCacheMarkers : trimCacheMarkers;
    return withMarkers(structuredClone(request)) as unknown as AnthropicRequest;
  },
};
