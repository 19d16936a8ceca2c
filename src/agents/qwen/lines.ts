/** Rebuilds the Qwen Code lines that records were imported from. */
import { asObject, type Json, type JsonObject, tryParse } from "../../model/json.js";
import { isMedia, type Message, type Part, type ToolResultPart, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import { withRepeats } from "../repeated-output.js";

/** Builds the part `{[field]: inner}`, restoring both the outer and the inner fields saved in `extra`. */
const wrapPart = (field: string, inner: JsonObject, extra: JsonObject | undefined): JsonObject => ({
  ...extra,
  [field]: { ...inner, ...asObject(extra?.[field]) },
});

function responseOf({ content, shape, isError }: ToolResultPart): Json {
  const text = textOf(content);
  return shape === "json" ? (tryParse(text) ?? { output: text }) : { [isError ? "error" : "output"]: text };
}

function partOf(part: Part): Json {
  if (isMedia(part)) return wrapPart("inlineData", { mimeType: part.mediaType, data: part.data }, part.extra);
  switch (part.type) {
    case "opaque":
      return part.data;
    case "tool_call": {
      const call = { id: part.id || undefined, name: part.name, args: part.input };
      return wrapPart("functionCall", call, part.extra);
    }
    case "tool_result": {
      const others = part.content.filter(({ type }) => type !== "text").map(partOf);
      const { callId, name } = part;
      const parts = others.length > 0 ? others : undefined;
      const result = { id: callId || undefined, name, response: responseOf(part), parts };
      return wrapPart("functionResponse", result, part.extra);
    }
    default:
      return { text: part.text, ...part.extra };
  }
}

export const contentOf = ({ role, content, extra }: Message): JsonObject => ({
  role: role === "assistant" ? "model" : "user",
  parts: content.map(partOf),
  ...extra,
});

export function lineOf(record: SessionRecord): Json | undefined {
  if (record.type !== "message") return record.native;
  return { ...asObject(withRepeats(record.native ?? {}, record.content[0])), message: contentOf(record) };
}
