/** Shared code for the formats that are a plain list of chat messages, with no session id. */
import { readMessages } from "../context/dialects/dialects.js";
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../model/json.js";
import type { Draft, MessageDraft } from "../model/records.js";
import { splitPrompt, tokens, type UsageDraft } from "../model/usage.js";
import { digest, foreign, isHostMarkup, type Reader } from "./reader.js";
import { markTyped } from "./typed-prompt.js";

const ANTHROPIC_BLOCKS = ["tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"];
const SPEAKERS = ["system", "developer", "user", "assistant", "tool"];
/** Matches the tags in which benchmark harnesses wrap the task, which counts as typed text. */
const TASK = /^\s*<(?:(?:task|issue|pr)_description|problem_statement|user_query)>/;

export const isChatMessage = (value: Json | undefined): boolean =>
  isObject(value) && SPEAKERS.includes(stringOf(value.role)) && ("content" in value || "tool_calls" in value);

/** Whether a message has Anthropic-only features. A plain text message can be read as OpenAI's instead. */
export const isAnthropic = (message: Json): boolean =>
  (asObject(message).type === "message" && "stop_reason" in asObject(message)) ||
  asArray(asObject(message).content).some((block) =>
    ANTHROPIC_BLOCKS.includes(stringOf(asObject(block).type)),
  );

/** Splits a bare list, or a request body's `field`, into lines. Other body fields become one last line. */
export function unfoldChat(document: Json, field = "messages"): Json[] | undefined {
  const list = Array.isArray(document) ? document : asObject(document)[field];
  if (!Array.isArray(list) || !list.some(isChatMessage)) return undefined;
  const others = isObject(document) && rest(document, field);
  return others ? [...list, { $document: others }] : list;
}

export function readChatMessage(line: JsonObject): MessageDraft {
  const [message] = readMessages(line, isAnthropic(line) ? "anthropic" : "openai-chat") as [MessageDraft];
  // Agents without tool calls send a command's output back as a user message.
  if (message.role === "user")
    markTyped(message, (text) =>
      text.startsWith("<returncode>") || (isHostMarkup(text) && !TASK.test(text)) ? undefined : text,
    );
  return message;
}

/** Reads OpenAI's usage object, including the fields that LiteLLM adds for Anthropic's cache. */
export function readChatUsage(response: JsonObject): UsageDraft | undefined {
  const { usage, id, created } = response;
  if (!isObject(usage)) return undefined;
  const cached = usage.cache_read_input_tokens || asObject(usage.prompt_tokens_details).cached_tokens;
  return {
    // The key includes the time, since local servers restart their response ids at 1 on every launch.
    key: typeof id === "string" ? `${id}:${stringOf(created)}` : undefined,
    ...splitPrompt(usage.prompt_tokens, cached, usage.cache_creation_input_tokens),
    output: tokens(usage.completion_tokens),
    model: asString(response.model),
  };
}

/** Creates a reader for a message list. The session's id is a hash of the messages up to the first prompt. */
export function chatReader(
  source: string,
  readMessage: (line: JsonObject, memory: JsonObject) => Draft,
): Reader {
  return {
    source,
    rewinds: "list",
    passesOver: ["document"],
    identify(lines) {
      const opening: Json[] = [];
      for (const line of lines) {
        opening.push(line.content ?? null);
        if (line.role === "user" && !line.is_demo) break;
      }
      return { sourceId: digest(JSON.stringify(opening)), tentative: true };
    },
    read: (line, memory) =>
      isObject(line.$document)
        ? { draft: foreign(line.$document, "document"), key: "document" }
        : { draft: readMessage(line, memory), dedupeKey: line },
  };
}
