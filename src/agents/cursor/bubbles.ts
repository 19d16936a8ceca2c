/** Reads Cursor's editor chat messages, called bubbles. A bubble may have both a call and its result. */
import {
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../../model/json.js";
import { type Part, type ToolResultPart, textPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { tokens } from "../../model/usage.js";
import { asInteger, embedded, only, reported } from "../fields.js";
import { foreign, isoTime, type SourceEntry } from "../reader.js";
import { markTyped } from "../typed-prompt.js";

const origin = "cursor";
/** The bubble fields to store. About seventy other fields are only editor state. */
const KEPT = [
  "bubbleId",
  "requestId",
  "modelInfo",
  "context",
  "codeBlocks",
  "errorDetails",
  "thinkingDurationMs",
];

function readResult(tool: JsonObject, callId: string): ToolResultPart {
  const result = embedded(tool.result ?? tool.error) ?? tool.additionalData ?? "";
  const field = ["output", "contents"].find((name) => typeof asObject(result)[name] === "string");
  const { exitCode } = asObject(result);
  return {
    type: "tool_result",
    callId,
    name: asString(tool.name),
    content: [textPart(stringOf(field ? asObject(result)[field] : result))],
    isError:
      tool.status !== "completed" || tool.userDecision === "rejected" || asObject(result).rejected === true,
    exitCode: asInteger(exitCode),
    extra: field ? rest(asObject(result), field) : undefined,
  };
}

export function readBubble(bubble: JsonObject, edit: Json | undefined, memory: JsonObject): SourceEntry[] {
  const key = asString(bubble.bubbleId);
  const text = asString(bubble.text);
  if (!key || (bubble.type !== 1 && bubble.type !== 2)) {
    const native = only(bubble, "type", "text", ...KEPT);
    return [{ draft: foreign(native, `bubble ${stringOf(bubble.type)}`, text), key }];
  }
  const thought = asString(asObject(bubble.thinking).text);
  const tool = asObject(bubble.toolFormerData);
  const name = asString(tool.name);
  const callId = asString(tool.toolCallId) ?? key;
  const content: Part[] = [];
  if (thought) content.push({ type: "reasoning", text: thought });
  if (text) content.push(textPart(text));
  const args = embedded(tool.rawArgs || tool.params) ?? {};
  const input = isObject(edit) ? { ...asObject(args), ...edit } : args;
  if (name) content.push({ type: "tool_call", id: callId, name, input });

  const chosen = asString(asObject(bubble.modelInfo).modelName);
  if (chosen) memory.model = chosen;
  // `default` means that Cursor picked the model automatically, so the model is unknown.
  const model = bubble.type === 2 && memory.model !== "default" ? asString(memory.model) : undefined;
  const time = isoTime(bubble.createdAt);
  const counts = asObject(bubble.tokenCount);
  const message: MessageDraft = {
    type: "message",
    role: bubble.type === 1 ? "user" : "assistant",
    origin,
    content,
    model,
    time,
    usage: reported({
      input: tokens(counts.inputTokens),
      output: tokens(counts.outputTokens),
      cacheRead: 0,
      cacheWrite: 0,
      model,
    }),
    native: only(bubble, ...KEPT),
  };
  if (message.role === "user") markTyped(message);
  const entries: SourceEntry[] = [];
  const dedupeKey = [key, content as unknown as Json, counts];
  if (content.length > 0 || message.usage || message.role === "user")
    entries.push({ draft: message, key, dedupeKey });
  if (isObject(bubble.errorDetails) && content.length === 0) {
    const draft = foreign(only(bubble, "errorDetails"), "error", asString(bubble.errorDetails.message));
    entries.push({ draft: { ...draft, time }, key: `${key}/error`, dedupeKey: [key, bubble.errorDetails] });
  }
  // A bubble with no call may still have `toolFormerData`, with only `additionalData` in it.
  if (!name && (tool.rawArgs || tool.params || tool.result)) {
    const draft = foreign(tool, "tool without a name");
    entries.push({ draft: { ...draft, time }, key: `${key}/tool`, dedupeKey: [key, tool] });
  }
  if (name && ["completed", "error", "cancelled"].includes(stringOf(tool.status))) {
    const native = only(tool, "status", "userDecision");
    const draft: MessageDraft = {
      type: "message",
      role: "tool",
      origin,
      content: [readResult(tool, callId)],
      time,
      native,
    };
    entries.push({ draft, key: `${key}/result`, dedupeKey: [key, native, tool.result ?? null] });
  }
  return entries;
}
