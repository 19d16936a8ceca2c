/** Qwen Code's own lines, rebuilt from the records that were read from them. */
import { asObject, type Json, type JsonObject, tryParse } from "../../model/json.js";
import { isMedia, type Message, type Part, type ToolResultPart, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import { withRepeats } from "../repeated-output.js";

/** A part's `extra` has its other fields, and under `field` those of the one object in it. */
const around = (field: string, inner: JsonObject, extra: JsonObject | undefined): JsonObject => ({
  ...extra,
  [field]: { ...inner, ...asObject(extra?.[field]) },
});

function responseOf({ content, shape, isError }: ToolResultPart): Json {
  const text = textOf(content);
  return shape === "json" ? (tryParse(text) ?? { output: text }) : { [isError ? "error" : "output"]: text };
}

function partOf(part: Part): Json {
  if (isMedia(part)) return around("inlineData", { mimeType: part.mediaType, data: part.data }, part.extra);
  switch (part.type) {
    case "opaque":
      return part.data;
    case "tool_call":
      return around(
        "functionCall",
        { id: part.id || undefined, name: part.name, args: part.input },
        part.extra,
      );
    case "tool_result": {
      const others = part.content.filter(({ type }) => type !== "text").map(partOf);
      const { callId, name } = part;
      const parts = others.length > 0 ? others : undefined;
      return around(
        "functionResponse",
        { id: callId || undefined, name, response: responseOf(part), parts },
        part.extra,
      );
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
