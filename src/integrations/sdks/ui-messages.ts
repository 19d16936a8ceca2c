/**
 * Stores the AI SDK's `UIMessage`, which has more than a model is sent: ids, sources, data parts and call
 * states. Each is kept whole in a custom record, after the model messages that it was converted to.
 */

import type { ModelMessage, ToolSet, UIMessage } from "ai";
import { liveConversation, planEdit, planRegenerate, storedMessage } from "../../context/conversation.js";
import { readMessages } from "../../context/dialects/dialects.js";
import { dataOf } from "../../context/renderers/parts.js";
import { TurnlogError } from "../../model/errors.js";
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { isMedia, type Part, parsedInput, type ToolResultPart, textOf } from "../../model/message.js";
import { asJson } from "../../model/metadata.js";
import type { Draft, RecordOf } from "../../model/records.js";
import type { RecordSource } from "../../sessions/record-source.js";

const KIND = "ai-sdk.ui-message";

export const isUIMessage = (value: unknown): value is UIMessage => Array.isArray(asObject(value).parts);

/** Validates a UI message, which may come straight from a browser, and wraps it in a custom record. */
export function uiRecord(message: UIMessage): Draft & { type: "custom" } {
  const { id, role, parts } = asObject(message);
  const hasParts = Array.isArray(parts) && parts.every((part) => typeof asObject(part).type === "string");
  if (typeof id !== "string" || id === "" || (role !== "user" && role !== "assistant") || !hasParts) {
    const needs = 'an "id", the role "user" or "assistant", and a list of "parts"';
    const advice = id === "" ? " Give the stream a generateMessageId." : "";
    throw new TurnlogError("bad_input", `A UI message needs ${needs}.${advice}`);
  }
  return { type: "custom", kind: KIND, data: asJson("message", message), messageId: id };
}

/** Returns the model messages that the SDK converts a UI message to, then the UI message's own record. */
export async function uiDrafts(message: UIMessage, tools?: ToolSet): Promise<Draft[]> {
  const record = uiRecord(message);
  const { convertToModelMessages } = await import("ai");
  const converted: ModelMessage[] = await convertToModelMessages([message], { tools }).catch((cause) => {
    throw new TurnlogError("bad_input", `That is not a UI message: ${Object(cause).message}`, { cause });
  });
  return [...readMessages(converted, "ai-sdk").map((draft) => ({ ...draft, messageId: message.id })), record];
}

/** Returns the id of the call or approval request that a part answers, if it answers one. */
function answerKey(part: Part): Json | undefined {
  if (part.type === "tool_result") return part.callId;
  const { type, approvalId } = asObject(part.type === "opaque" && part.data);
  return type === "tool-approval-response" ? approvalId : undefined;
}

/** For a reply that a client sent back, keeps only the new results and approvals, and the UI record. */
function continuation(source: RecordSource, drafts: Draft[]): Draft[] {
  const answered = new Set<Json | undefined>([undefined]);
  for (const record of liveConversation(source.backwards())) {
    if (record.type !== "message") continue;
    if (record.role === "assistant") break;
    for (const part of record.content) answered.add(answerKey(part));
  }
  const [last, record] = drafts.slice(-2);
  if (last?.type !== "message" || last.role !== "tool" || !record) return drafts.slice(-1);
  const content = last.content.filter((part) => !answered.has(answerKey(part)));
  return content.length > 0 ? [{ ...last, content }, record] : [record];
}

/**
 * Returns the records to append for a UI message, depending on its id:
 * - A new id: the message is added. A new reply `fromClient` is refused, since the model would take a
 *   browser's words for its own.
 * - A stored prompt's id: the message is an edit or, if it is unchanged, a request to regenerate the reply.
 * - The last reply's id: only the new results of its calls are added. An earlier reply's id is refused.
 */
export function placeUIMessage(source: RecordSource, drafts: Draft[], fromClient: boolean): Draft[] {
  const record = drafts.at(-1);
  if (record?.type !== "custom" || record.messageId === undefined) return drafts;
  const { messageId: id, data } = record;
  const shown = uiMessages(source);
  const known = shown.find((each) => each.id === id);
  if (!known && fromClient && asObject(data).role === "assistant")
    throw new TurnlogError(
      "bad_input",
      `Reply "${id}" is not in this conversation. To add a reply that your own code wrote, use appendUI.`,
    );
  if (!known) return drafts;
  if (known.role !== asObject(data).role)
    throw new TurnlogError("conflict", `Message "${id}" is stored with the role ${known.role}.`);
  if (known.role === "user")
    return JSON.stringify(known) === JSON.stringify(data)
      ? planRegenerate(source, id)
      : planEdit(source, id, drafts);
  if (known === shown.at(-1)) return continuation(source, drafts);
  throw new TurnlogError("conflict", `Reply "${id}" cannot be continued, because later messages follow it.`);
}

function uiPart(part: Part): JsonObject[] {
  if (part.type === "text" || part.type === "reasoning") return [{ type: part.type, text: part.text }];
  if (part.type === "tool_call") {
    const input = parsedInput(part) ?? {};
    return [{ type: `tool-${part.name}`, toolCallId: part.id, state: "input-available", input }];
  }
  if (!isMedia(part)) return [];
  const {
    mediaType = "application/octet-stream",
    data,
    url = data && `data:${mediaType};base64,${data}`,
  } = part;
  return url ? [{ type: "file", mediaType, url }] : [];
}

const outcome = (result: ToolResultPart): JsonObject =>
  result.isError
    ? { state: "output-error", errorText: textOf(result.content) }
    : { state: "output-available", output: dataOf(result) ?? textOf(result.content) };

/** Adds to `shown` a message that has no stored UI message, such as a reply that a crash cut short. */
function show(shown: UIMessage[], record: RecordOf<"message">, source: RecordSource): void {
  if (record.role === "system" || record.voice === "injected") return;
  const { id, role, content } = storedMessage(record, source);
  const side = role === "user" && !content.some(({ type }) => type === "tool_result") ? "user" : "assistant";
  if (side === "user" || shown.at(-1)?.role !== side) shown.push({ id, role: side, parts: [] });
  const parts = (shown.at(-1)?.parts ?? []) as JsonObject[];
  if (role === "assistant") parts.push({ type: "step-start" });
  parts.push(...content.flatMap(uiPart));
  for (const part of content) {
    if (part.type !== "tool_result") continue;
    Object.assign(parts.findLast(({ toolCallId }) => toolCallId === part.callId) ?? {}, outcome(part));
  }
}

export function uiMessages(source: RecordSource): UIMessage[] {
  const shown: UIMessage[] = [];
  let waiting: RecordOf<"message">[] = [];
  for (const record of [...liveConversation(source.backwards())].reverse()) {
    if (record.type === "message") waiting.push(record);
    if (record.type !== "custom" || record.kind !== KIND) continue;
    const message = structuredClone(record.data) as unknown as UIMessage;
    // A UI message stands in for the messages with its id and, if a reply, non-user messages with no id.
    const isCovered = ({ messageId, role }: RecordOf<"message">) =>
      messageId === message.id ||
      (messageId === undefined && message.role === "assistant" && role !== "user");
    const others = waiting.slice(0, waiting.findLastIndex((each) => !isCovered(each)) + 1);
    for (const other of others) show(shown, other, source);
    waiting = [];
    if (shown.at(-1)?.id === message.id) shown.pop();
    shown.push(message);
  }
  for (const other of waiting) show(shown, other, source);
  return shown;
}
