/** What the formats share that are a plain list of chat messages, with no ids and no times. */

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
/** Harnesses put the request itself in a tag. */
const TASK = /^\s*<(?:(?:task|issue|pr)_description|problem_statement|user_query)>/;

export const isChatMessage = (value: Json | undefined): boolean =>
  isObject(value) && SPEAKERS.includes(stringOf(value.role)) && ("content" in value || "tool_calls" in value);

/** Plain text reads the same in both dialects. */
export const isAnthropic = (message: Json): boolean =>
  (asObject(message).type === "message" && "stop_reason" in asObject(message)) ||
  asArray(asObject(message).content).some((block) =>
    ANTHROPIC_BLOCKS.includes(stringOf(asObject(block).type)),
  );

/** A bare list, or a request's body: the list under `field`, and then its other fields as one more line. */
export function unfoldChat(document: Json, field = "messages"): Json[] | undefined {
  const list = Array.isArray(document) ? document : asObject(document)[field];
  if (!Array.isArray(list) || !list.some(isChatMessage)) return undefined;
  const others = isObject(document) && rest(document, field);
  return others ? [...list, { $document: others }] : list;
}

export function readChatMessage(line: JsonObject): MessageDraft {
  const [message] = readMessages(line, isAnthropic(line) ? "anthropic" : "openai-chat") as [MessageDraft];
  // Agents that have no tool calls hand a command's output back as the user's words.
  if (message.role === "user")
    markTyped(message, (text) =>
      text.startsWith("<returncode>") || (isHostMarkup(text) && !TASK.test(text)) ? undefined : text,
    );
  return message;
}

/** OpenAI's usage, with the fields that LiteLLM adds for Anthropic's cache. */
export function readChatUsage(response: JsonObject): UsageDraft | undefined {
  const { usage, id, created } = response;
  if (!isObject(usage)) return undefined;
  const cached = usage.cache_read_input_tokens || asObject(usage.prompt_tokens_details).cached_tokens;
  return {
    // With the time, since local servers number their responses from 1 each time that they start.
    key: typeof id === "string" ? `${id}:${stringOf(created)}` : undefined,
    ...splitPrompt(usage.prompt_tokens, cached, usage.cache_creation_input_tokens),
    output: tokens(usage.completion_tokens),
    model: asString(response.model),
  };
}

/** An importer for such a list. A session is known by how it opens, up to the first prompt. */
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
