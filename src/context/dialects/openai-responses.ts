/** Reads the OpenAI Responses shape: an item, or a whole response. Each item is a message of its own. */
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../../model/json.js";
import type { Message, Part, ToolResultPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { notA, opaque, readContent, readCost, readData, readUrl } from "./parts.js";

/** The types of call that the host must answer, each mapped to the field that contains its arguments. */
export const CALLS = new Map([
  ["function_call", "arguments"],
  ["custom_tool_call", "input"],
  ["local_shell_call", "action"],
  ["tool_search_call", "arguments"],
  ["shell_call", "action"],
  ["apply_patch_call", "operation"],
  ["computer_call", "action"],
]);

export const outputTypeOf = (call: string): string =>
  call === "tool_search_call" ? "tool_search_output" : `${call}_output`;

const OUTPUTS = [...CALLS.keys()].map(outputTypeOf);

/** Reads a content part. OpenAI's `type` is kept in `extra`, since several types map to one of turnlog's. */
function readPart(part: Json): ToolResultPart["content"][number] {
  if (!isObject(part)) return opaque(part);
  if (typeof part.text === "string") return { type: "text", text: part.text, extra: rest(part, "text") };
  const file = typeof part.file_data === "string" ? readUrl(part.file_data) : undefined;
  if (file?.data !== undefined) return { type: "file", ...file, extra: rest(part, "file_data") };
  if (typeof part.image_url !== "string") return opaque(part);
  return { type: "image", ...readUrl(part.image_url), extra: rest(part, "image_url") };
}

function readAction(item: JsonObject): Part {
  const type = stringOf(item.type);
  const callId = asString(item.call_id);
  if (type === "reasoning") {
    const pieces = [...asArray(item.summary), ...asArray(item.content)];
    return {
      type: "reasoning",
      text: pieces.map((piece) => asObject(piece).text ?? "").join("\n\n"),
      extra: item,
    };
  }
  const field = CALLS.get(type);
  if (callId !== undefined && field) {
    const args = item[field];
    return {
      type: "tool_call",
      id: callId,
      name: asString(item.name) ?? type.replace(/_call$/, ""),
      ...(typeof args === "string" ? { rawInput: args } : { input: args }),
      extra: rest(item, "call_id", "name", field),
    };
  }
  if (callId !== undefined && OUTPUTS.includes(type)) {
    const extra = rest(item, "call_id", "output");
    if (typeof asObject(item.output).image_url === "string")
      return { type: "tool_result", callId, content: [readPart(item.output ?? null)], extra };
    const structured = type === "shell_call_output" || isObject(item.output);
    const body = structured ? readData(item.output) : readContent(item.output, readPart);
    return { type: "tool_result", callId, ...body, extra };
  }
  return opaque(item);
}

export function readResponsesItem(item: JsonObject): Message {
  const origin = "openai-responses";
  if ((item.type ?? "message") !== "message") {
    const part = readAction(item);
    return { role: part.type === "tool_result" ? "tool" : "assistant", content: [part], origin };
  }
  const role = item.role === "user" || item.role === "assistant" ? item.role : "system";
  const extra = rest(item, "content", ...(item.role === role ? ["role"] : []));
  return { role, ...readContent(item.content, readPart), origin, extra };
}

function readItem(value: unknown): MessageDraft {
  const item = asObject(value);
  const refuse = (why: string) => notA("an OpenAI Responses item", why);
  if ((item.type ?? "message") === "message") {
    if (!["user", "assistant", "system", "developer"].includes(stringOf(item.role)))
      throw refuse('it needs a "type", or a "role" of "user", "assistant", "system" or "developer"');
    if (typeof item.content !== "string" && !Array.isArray(item.content))
      throw refuse('"content" must be a string or a list of parts');
    if (item.tool_calls) throw refuse('"tool_calls" belongs to openai-chat');
  } else if (typeof item.type !== "string") throw refuse('"type" must be a string');
  else if (/^(?:function|custom_tool)_call/.test(item.type) && typeof item.call_id !== "string")
    throw refuse(`a ${item.type} needs "call_id"`);
  return { type: "message", ...readResponsesItem(item) };
}

/** Removes the fields that the SDK's `parse` and `stream` add, which the API rejects as input. */
function unparsed(value: Json): JsonObject {
  const item = rest(asObject(value), "parsed_arguments") ?? {};
  if (item.type !== "message" || !Array.isArray(item.content)) return item;
  return { ...item, content: item.content.map((part) => rest(asObject(part), "parsed") ?? {}) };
}

export function readResponses(value: unknown): MessageDraft[] {
  const given = asObject(value);
  if (given.type !== undefined || !Array.isArray(given.output)) return [readItem(value)];

  const responseId = asString(given.id);
  const model = asString(given.model);
  const usage = given.usage;
  // A response with no output gets an empty message, so that its usage is still recorded.
  const items = given.output.length > 0 ? given.output.map(unparsed) : [{ role: "assistant", content: [] }];
  const drafts = items.map(
    (item): MessageDraft => ({ ...readItem(item), provider: "openai", model, responseId }),
  );
  const last = drafts.at(-1);
  if (!last) return drafts;
  // Keep only how the response ended, since most of its other fields repeat the request.
  last.native = { status: given.status, error: given.error, incomplete_details: given.incomplete_details };
  if (!isObject(usage)) return drafts;
  const details = asObject(usage.input_tokens_details);
  last.usage = {
    key: responseId || undefined,
    ...splitPrompt(usage.input_tokens, details.cached_tokens, details.cache_write_tokens),
    output: tokens(usage.output_tokens),
    costUsd: readCost(usage),
    model,
    raw: usage,
  };
  return drafts;
}
