/** Codex's own lines, rebuilt from the records that were read from them. */
import { asObject, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { type Message, type Part, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import { CALLS } from "../../projection/dialects/openai-responses.js";
import { writeContent, writeUrl } from "../../projection/dialects/parts.js";

function contentPart(part: Part): Json {
  if (part.type === "opaque") return part.data;
  if (part.type === "image") return { ...part.extra, image_url: writeUrl(part) };
  return part.type === "file"
    ? { ...part.extra, file_data: writeUrl(part) }
    : { ...part.extra, text: textOf([part]) };
}

function itemOf(message: Message): Json {
  const [part] = message.content;
  if (part?.type === "reasoning") return part.extra ?? {};
  if (part?.type === "tool_result") {
    const isScreenshot = part.extra?.type === "computer_call_output" && part.content[0]?.type === "image";
    const output = writeContent(part, contentPart);
    return {
      ...part.extra,
      call_id: part.callId,
      output: isScreenshot && Array.isArray(output) ? output[0] : output,
    };
  }
  if (part?.type === "tool_call") {
    const type = stringOf(part.extra?.type);
    const name = part.name === type.replace(/_call$/, "") ? undefined : part.name;
    return {
      ...part.extra,
      name,
      call_id: part.id,
      [CALLS.get(type) ?? "arguments"]: part.rawInput ?? part.input,
    };
  }
  if (part?.type === "opaque" && !message.extra && message.role === "assistant") return part.data;
  const role: JsonObject = message.extra?.type === "agent_message" ? {} : { role: message.role };
  return { ...role, ...message.extra, content: writeContent(message, contentPart) };
}

export function lineOf(record: SessionRecord): Json | undefined {
  if (record.type !== "message") return record.native;
  // The oldest rollouts have bare items.
  return record.native ? { ...asObject(record.native), payload: itemOf(record) } : itemOf(record);
}
