/**
 * Stores the AI SDK's `UIMessage`, which has more than a model is sent: ids, sources, data parts and call
 * states. Each is kept whole in a custom record, after the model messages that it was converted to.
 * A long field of a part, such as a tool's output or a file, is null there, and is stored in a blob.
 */

import type { ModelMessage, ToolSet, UIMessage } from "ai";
import { liveConversation, planEdit, planRegenerate, storedMessage } from "../../context/conversation.js";
import { readMessages } from "../../context/dialects/dialects.js";
import { dataOf } from "../../context/renderers/parts.js";
import { TurnlogError } from "../../model/errors.js";
import {
  asArray,
  asObject,
  asString,
  type Json,
  type JsonObject,
  replacePointers,
  tryParse,
} from "../../model/json.js";
import { isMedia, type Part, parsedInput, type ToolResultPart, textOf } from "../../model/message.js";
import { asJson } from "../../model/metadata.js";
import type { Draft, RecordOf } from "../../model/records.js";
import { LONG_STRING_CHARS } from "../../sessions/artifacts/offload.js";
import type { Blobs, RecordSource } from "../../sessions/record-source.js";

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
  const data = asJson("message", message);
  const moved = takeLongFields(data);
  return { type: "custom", kind: KIND, data, messageId: id, native: moved.length > 0 ? moved : undefined };
}

/** A field of a UI message's part: a string, or else the JSON of its value. */
type LongField = { part: number; field: string; text?: string; json?: string };

/** Sets the long fields to null, and returns them for a record's `native`, whose long strings become blobs. */
function takeLongFields(message: Json): LongField[] {
  const moved: LongField[] = [];
  for (const [part, fields] of asArray(asObject(message).parts).map(asObject).entries()) {
    for (const [field, value] of Object.entries(fields)) {
      const isText = typeof value === "string" && value.isWellFormed();
      const stored = isText ? value : JSON.stringify(value);
      if (stored.length < LONG_STRING_CHARS) continue;
      moved.push({ part, field, [isText ? "text" : "json"]: stored });
      fields[field] = null;
    }
  }
  return moved;
}

/** Returns the UI message in a record or a draft. A field whose blob is lost stays null. */
function wholeMessage({ data, native = [] }: Draft & { type: "custom" }, blobs: Blobs): UIMessage {
  const message = structuredClone(data);
  const parts = asArray(asObject(message).parts).map(asObject);
  const moved = replacePointers(native, "$blob", (hash) => blobs(String(hash))?.toString());
  for (const { part, field, text, json } of moved as LongField[]) {
    // Scrubbing a secret from the blob may have left invalid JSON, which is then shown as text.
    const value = typeof json === "string" ? (tryParse(json) ?? json) : asString(text);
    Object.assign(parts[part] ?? {}, { [field]: value ?? null });
  }
  return message as unknown as UIMessage;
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
export function placeUIMessage(
  source: RecordSource,
  drafts: Draft[],
  { fromClient, mayBeStored }: { fromClient: boolean; mayBeStored: boolean },
): Draft[] {
  const record = drafts.at(-1);
  if (record?.type !== "custom" || record.messageId === undefined) return drafts;
  const { messageId: id, data } = record;
  const shown = mayBeStored ? uiMessages(source, id) : [];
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
    return JSON.stringify(known) === JSON.stringify(wholeMessage(record, source.blobs))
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

/** Returns the conversation. With `only`, no blob is read except those of the UI message with that id. */
export function uiMessages(stored: RecordSource, only?: string): UIMessage[] {
  const source: RecordSource = {
    backwards: () => stored.backwards(),
    forwards: () => stored.forwards(),
    blobs: (hash) => (only === undefined ? stored.blobs(hash) : undefined),
  };
  const shown: UIMessage[] = [];
  let waiting: RecordOf<"message">[] = [];
  for (const record of [...liveConversation(source.backwards())].reverse()) {
    if (record.type === "message") waiting.push(record);
    if (record.type !== "custom" || record.kind !== KIND) continue;
    const message = wholeMessage(record, record.messageId === only ? stored.blobs : source.blobs);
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
