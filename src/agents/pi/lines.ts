/** Rebuilds the pi lines that records were imported from. */
import { writeContent } from "../../context/dialects/parts.js";
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { type Part, textOf } from "../../model/message.js";
import type { RecordOf, SessionRecord } from "../../model/records.js";

export function blockOf(part: Part): Json {
  switch (part.type) {
    case "opaque":
      return part.data;
    case "image":
    case "file":
      return { type: "image", data: part.data ?? "", mimeType: part.mediaType, ...part.extra };
    case "reasoning":
      return { type: "thinking", thinking: part.text, ...part.extra };
    case "tool_call":
      return { type: "toolCall", id: part.id, name: part.name, arguments: part.input, ...part.extra };
    default:
      return { type: "text", text: textOf([part]), ...part.extra };
  }
}

function messageOf(record: RecordOf<"message">): JsonObject {
  const { role, provider, model, responseId, usage, extra } = record;
  const [first] = record.content;
  if (extra?.role === "bashExecution") return { ...extra, output: textOf(record.content.slice(1)) };
  if (first?.type !== "tool_result")
    return {
      role,
      content: writeContent(record, blockOf),
      provider,
      model,
      responseId,
      usage: usage?.raw,
      ...extra,
    };
  const { callId: toolCallId, name: toolName, isError } = first;
  return {
    role: "toolResult",
    toolCallId,
    toolName,
    content: writeContent(first, blockOf),
    isError,
    ...extra,
  };
}

export function lineOf(record: SessionRecord): Json | undefined {
  const line = asObject(record.native);
  if (record.type === "compaction") return { ...line, summary: record.summary };
  if (record.type !== "message") return record.native;
  if (line.type === "message") return { ...line, message: messageOf(record) };
  return { ...line, [line.type === "branch_summary" ? "summary" : "content"]: writeContent(record, blockOf) };
}
