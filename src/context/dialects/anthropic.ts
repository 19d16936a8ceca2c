/** Reads the Anthropic Messages shape: a message, or a whole response. */
import { asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import { type Part, ROLES, type ToolResultPart, userRole } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { tokens, type UsageDraft } from "../../model/usage.js";
import { notA, opaque, readContent, readCost, writeContent } from "./parts.js";

type ResultContent = ToolResultPart["content"][number];

function readMedia(type: "image" | "file", block: JsonObject): ResultContent {
  const source = asObject(block.source);
  const { media_type: mediaType, data, url } = source;
  const extra = rest(block, "type", "source");
  if (source.type === "base64" && typeof data === "string" && typeof mediaType === "string") {
    return rest(source, "type", "media_type", "data") ? opaque(block) : { type, mediaType, data, extra };
  }
  const plainUrl = source.type === "url" && typeof url === "string" && !rest(source, "type", "url");
  return plainUrl ? { type, url, extra } : opaque(block);
}

function readResultBlock(block: Json): ResultContent {
  if (!isObject(block)) return opaque(block);
  if (block.type === "text" && typeof block.text === "string") {
    return { type: "text", text: block.text, extra: rest(block, "type", "text") };
  }
  if (block.type === "image") return readMedia("image", block);
  return block.type === "document" ? readMedia("file", block) : opaque(block);
}

export function readBlock(block: Json): Part {
  if (!isObject(block)) return opaque(block);
  const { type, thinking, id, name, input, tool_use_id: callId, is_error: isError } = block;
  if (type === "thinking" && typeof thinking === "string") {
    return { type: "reasoning", text: thinking, extra: rest(block, "type", "thinking") };
  }
  // Keeping the whole block in `extra` lets it be sent back unchanged while it still counts as reasoning.
  if (type === "redacted_thinking") return { type: "reasoning", text: "", extra: block };
  if (type === "tool_use" && typeof id === "string" && typeof name === "string") {
    const args = typeof input === "string" ? { rawInput: input } : { input };
    return { type: "tool_call", id, name, ...args, extra: rest(block, "type", "id", "name", "input") };
  }
  if (type === "tool_result" && typeof callId === "string") {
    const flagged = typeof isError === "boolean";
    return {
      type: "tool_result",
      callId,
      ...readContent(block.content, readResultBlock),
      isError: flagged ? isError : block.status === "failed" || undefined,
      extra: rest(block, "type", "tool_use_id", "content", ...(flagged ? ["is_error"] : [])),
    };
  }
  return readResultBlock(block);
}

/** Converts a part back to the Anthropic block that `readBlock` read it from. */
export function writeBlock(part: Part): Json {
  switch (part.type) {
    case "text":
      return { type: "text", text: part.text, ...part.extra };
    case "image":
    case "file": {
      const { url, mediaType, data = "" } = part;
      const source =
        url === undefined ? { type: "base64", media_type: mediaType, data } : { type: "url", url };
      return { type: part.type === "file" ? "document" : "image", source, ...part.extra };
    }
    case "reasoning":
      return part.extra?.type ? part.extra : { type: "thinking", thinking: part.text, ...part.extra };
    case "tool_call":
      return {
        type: "tool_use",
        id: part.id,
        name: part.name,
        input: part.rawInput ?? part.input,
        ...part.extra,
      };
    case "tool_result": {
      const is_error = part.extra?.status === "failed" ? undefined : part.isError;
      return {
        type: "tool_result",
        tool_use_id: part.callId,
        content: writeContent(part, writeBlock),
        is_error,
        ...part.extra,
      };
    }
    case "opaque":
      return part.data;
  }
}

/** Reads token counts. Anthropic's `input_tokens` excludes cached tokens, so nothing has to be subtracted. */
function readUsage(usage: JsonObject, key: string | undefined, model: string | undefined): UsageDraft {
  return {
    key,
    input: tokens(usage.input_tokens),
    output: tokens(usage.output_tokens),
    cacheRead: tokens(usage.cache_read_input_tokens),
    cacheWrite: tokens(usage.cache_creation_input_tokens),
    costUsd: readCost(usage),
    model,
    raw: usage,
  };
}

export function readAnthropic(value: unknown): MessageDraft {
  const message = asObject(value);
  const role = ROLES.find((known) => known === message.role && known !== "tool");
  if (!role) throw notA("an Anthropic message", '"role" must be "user", "assistant" or "system"');
  if (typeof message.content !== "string" && !Array.isArray(message.content)) {
    throw notA("an Anthropic message", '"content" must be a string or a list of blocks');
  }
  const { content, shape } = readContent(message.content, readBlock);
  const responseId = asString(message.id);
  const model = asString(message.model);
  return {
    type: "message",
    role: role === "user" ? userRole(content) : role,
    content,
    shape,
    origin: "anthropic",
    provider: model && "anthropic",
    model,
    responseId,
    extra: rest(message, "role", "content", "id", "model", "usage"),
    usage: isObject(message.usage) ? readUsage(message.usage, responseId || undefined, model) : undefined,
  };
}
