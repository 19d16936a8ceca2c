/** The messages of the editor's chats, which Cursor calls bubbles. One bubble has a call and its result. */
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
/** A bubble has some seventy other fields, which are the state of the editor. */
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
  if (!key || (bubble.type !== 1 && bubble.type !== 2))
    return [
      {
        draft: foreign(
          only(bubble, "type", "text", ...KEPT),
          `bubble ${stringOf(bubble.type)}`,
          asString(bubble.text),
        ),
        key,
      },
    ];
  const text = asString(bubble.text);
  const thought = asString(asObject(bubble.thinking).text);
  const tool = asObject(bubble.toolFormerData);
  const name = asString(tool.name);
  const callId = asString(tool.toolCallId) ?? key;
  const content: Part[] = [];
  if (thought) content.push({ type: "reasoning", text: thought });
  if (text) content.push(textPart(text));
  const given = embedded(tool.rawArgs || tool.params) ?? {};
  if (name)
    content.push({
      type: "tool_call",
      id: callId,
      name,
      input: isObject(edit) ? { ...asObject(given), ...edit } : given,
    });

  const chosen = asString(asObject(bubble.modelInfo).modelName);
  if (chosen) memory.model = chosen;
  // `default` says that Cursor chose the model, and not which.
  const model = bubble.type === 2 && memory.model !== "default" ? asString(memory.model) : undefined;
  const time = isoTime(bubble.createdAt);
  const counts = asObject(bubble.tokenCount);
  const said: MessageDraft = {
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
  if (said.role === "user") markTyped(said);
  const entries: SourceEntry[] = [];
  const dedupeKey = [key, content as unknown as Json, counts];
  if (content.length > 0 || said.usage || said.role === "user") entries.push({ draft: said, key, dedupeKey });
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
