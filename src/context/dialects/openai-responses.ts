/** Reads one item of the OpenAI Responses shape. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import type { Message, Part, ToolResultPart } from "../../model/message.js";
import { opaque, readContent, readUrl } from "./reading.js";

const CALLS = ["function_call", "custom_tool_call", "local_shell_call", "tool_search_call"];
const OUTPUTS = [
  "function_call_output",
  "custom_tool_call_output",
  "local_shell_call_output",
  "tool_search_output",
];

/** An item's or part's own `type` stays in `extra`: several of them map to one part here. */
function readPart(part: Json): ToolResultPart["content"][number] {
  if (!isObject(part)) return opaque(part);
  if (typeof part.text === "string") return { type: "text", text: part.text, extra: rest(part, "text") };
  if (typeof part.image_url !== "string") return opaque(part);
  return { type: "image", ...readUrl(part.image_url), extra: rest(part, "image_url") };
}

function readAction(item: JsonObject): Part {
  const type = String(item.type);
  const callId = asString(item.call_id);
  if (type === "reasoning") {
    const pieces = [...asArray(item.summary), ...asArray(item.content)];
    return {
      type: "reasoning",
      text: pieces.map((piece) => asObject(piece).text ?? "").join("\n\n"),
      extra: item,
    };
  }
  if (callId !== undefined && CALLS.includes(type)) {
    const field = ["arguments", "input", "action"].find((name) => item[name] !== undefined) ?? "arguments";
    const args = item[field];
    return {
      type: "tool_call",
      id: callId,
      name: asString(item.name) ?? type.replace(/_call$/, ""),
      ...(typeof args === "string" ? { rawInput: args } : { input: args }),
      extra: rest(item, "call_id", "name", field),
    };
  }
  if (callId !== undefined && OUTPUTS.includes(type)) {
    const extra = rest(item, "call_id", "output");
    return { type: "tool_result", callId, ...readContent(item.output, readPart), extra };
  }
  return opaque(item);
}

export function readResponsesItem(item: JsonObject): Message {
  const origin = "openai-responses";
  if ((item.type ?? "message") !== "message") {
    const part = readAction(item);
    return { role: part.type === "tool_result" ? "tool" : "assistant", content: [part], origin };
  }
  const role = item.role === "user" || item.role === "assistant" ? item.role : "system";
  const extra = rest(item, "content", ...(item.role === role ? ["role"] : []));
  return { role, ...readContent(item.content, readPart), origin, extra };
}
