/** Rebuilds the requests of a VS Code chat that records were imported from. */
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { type Part, type ToolResultPart, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import type { RebuildContext } from "../reader.js";
import { INVOCATION } from "./shown.js";

function shownPart(part: Part): Json {
  if (part.type === "reasoning") return { kind: "thinking", value: part.text };
  if (part.type !== "tool_call") return { value: textOf([part]) };
  return {
    kind: INVOCATION,
    toolCallId: part.id,
    toolId: part.name,
    toolSpecificData: { rawInput: part.input },
  };
}

const roundOf = (parts: Part[]): Json => ({
  response: textOf(parts),
  thinking: { text: parts.flatMap((part) => (part.type === "reasoning" ? part.text : [])) },
  toolCalls: parts.flatMap((part) =>
    part.type === "tool_call" ? { id: part.id, name: part.name, arguments: part.rawInput } : [],
  ),
});

const resultOf = ({ content }: ToolResultPart): Json => ({
  content: content.map((part) => (part.type === "opaque" ? part.data : { value: textOf([part]) })),
});

export function lineOf(record: SessionRecord, { keys, entry }: RebuildContext): Json | undefined {
  const id = record.src?.key;
  if (id === undefined) return record.native;
  if (id === "header") return { $header: record.native };
  if (record.type !== "message" || record.role !== "user") return undefined;

  const replies: Part[][] = [];
  const toolCallResults: JsonObject = {};
  for (const key of keys.filter((each) => each.startsWith(`${id}/`))) {
    const stored = entry(key);
    if (stored?.type !== "message") continue;
    if (stored.role === "assistant") replies[Number(key.slice(id.length + 1))] = stored.content;
    for (const part of stored.content)
      if (part.type === "tool_result") toolCallResults[part.callId] = resultOf(part);
  }
  const shown = entry(`${id}/shown`)?.native;
  const request: JsonObject = {
    requestId: id,
    message: { text: textOf(record.content) },
    ...asObject(record.native),
    ...asObject(
      shown ?? {
        timestamp: record.time,
        isSystemInitiated: record.voice === "injected",
        response: replies.flat().map(shownPart),
      },
    ),
  };
  // Only a call from the model's own rounds has its arguments as text.
  const isFromScreen = replies
    .flat()
    .some((part) => part.type === "tool_call" && part.rawInput === undefined);
  if (!request.result || isFromScreen) return request;
  const result = asObject(request.result);
  const toolCallRounds = Array.from(replies, (parts) => roundOf(parts ?? []));
  return {
    ...request,
    result: { ...result, metadata: { ...asObject(result.metadata), toolCallRounds, toolCallResults } },
  };
}
