/** Reads the OpenAI Chat Completions shape: a message, or a whole completion. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import type { Message, Part, ToolResultPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { notA, opaque, readContent, readCost, readUrl } from "./parts.js";

const origin = "openai-chat";
const refuse = (why: string) => notA("an OpenAI Chat message", why);

/** Returns a key for a response's usage. A short id gets the time added, as Ollama has only 1000 ids. */
function requestKey(id: string | undefined, created: Json | undefined): string | undefined {
  if (!id) return undefined;
  return id.length < 20 && typeof created === "number" ? `${id}@${created}` : id;
}

/** The fields in which OpenAI-compatible servers return reasoning. OpenAI itself returns none in this API. */
const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_details"];

function readPart(part: Json): ToolResultPart["content"][number] {
  if (!isObject(part)) return opaque(part);
  if (part.type === "text" && typeof part.text === "string")
    return { type: "text", text: part.text, extra: rest(part, "type", "text") };
  const image = asObject(part.image_url);
  const file = asObject(part.file);
  if (part.type === "image_url" && typeof image.url === "string") {
    const extra = { ...rest(part, "type", "image_url"), image_url: rest(image, "url") };
    return { type: "image", ...readUrl(image.url), extra };
  }
  const inline = part.type === "file" && typeof file.file_data === "string" && readUrl(file.file_data);
  if (!inline || inline.url !== undefined) return opaque(part);
  return { type: "file", ...inline, extra: { ...rest(part, "type", "file"), file: rest(file, "file_data") } };
}

function readCall(value: Json): Part {
  const call = asObject(value);
  const kind = call.type === "custom" ? "custom" : "function";
  const field = kind === "custom" ? "input" : "arguments";
  const { name, [field]: args } = asObject(call[kind]);
  if (typeof name !== "string") throw refuse(`each of "tool_calls" needs "${kind}.name"`);
  return {
    type: "tool_call",
    id: asString(call.id) ?? "",
    name,
    ...(typeof args === "string" ? { rawInput: args } : { input: args }),
    extra: rest(call, "id", kind, ...(kind === "function" ? ["type"] : [])),
  };
}

function readAssistant(message: JsonObject): Message {
  const { content, shape } = readContent(message.content, readPart);
  const calls = asArray(message.tool_calls).map(readCall);
  const fields = REASONING_FIELDS.filter((field) => message[field]);
  const reasoning = fields.map((field): Part => {
    const text = asString(message[field]);
    return {
      type: "reasoning",
      text: text ?? "",
      extra: text ? { field } : { field, value: message[field] },
    };
  });
  const extra = rest(message, "role", "content", "tool_calls", ...fields);
  return { role: "assistant", content: [...reasoning, ...content, ...calls], shape, origin, extra };
}

function readMessage(message: JsonObject): Message {
  const { role, tool_call_id: callId } = message;
  if (role === "assistant") return readAssistant(message);
  if (typeof message.content !== "string" && !Array.isArray(message.content) && role !== "tool")
    throw refuse('it needs a "role", and a "content" that is a string or a list of parts');
  const content = readContent(message.content, readPart);
  if (role === "tool") {
    if (typeof callId !== "string") throw refuse('a tool message needs "tool_call_id"');
    const extra = rest(message, "role", "content", "tool_call_id");
    return { role, content: [{ type: "tool_result", callId, ...content, extra }], origin };
  }
  if (role === "developer") return { role: "system", ...content, origin, extra: rest(message, "content") };
  if (role !== "system" && role !== "user")
    throw refuse('"role" must be "system", "developer", "user", "assistant" or "tool"');
  return { role, ...content, origin, extra: rest(message, "role", "content") };
}

export function readChat(value: unknown): MessageDraft {
  const given = asObject(value);
  if (!Array.isArray(given.choices)) return { type: "message", ...readMessage(given) };

  const [first, ...others] = given.choices;
  const choice = asObject(first);
  if (!isObject(choice.message))
    throw refuse('its first choice has no "message". For a stream, append the final completion');
  const responseId = asString(given.id);
  const model = asString(given.model);
  const usage = given.usage;
  const details = asObject(asObject(usage).prompt_tokens_details);
  return {
    type: "message",
    ...readAssistant(choice.message),
    provider: "openai",
    model,
    responseId,
    native: { ...rest(given, "id", "model", "usage"), choices: [rest(choice, "message") ?? {}, ...others] },
    usage: isObject(usage)
      ? {
          key: requestKey(responseId, given.created),
          ...splitPrompt(usage.prompt_tokens, details.cached_tokens, details.cache_write_tokens),
          output: tokens(usage.completion_tokens),
          costUsd: readCost(usage),
          model,
          raw: usage,
        }
      : undefined,
  };
}
