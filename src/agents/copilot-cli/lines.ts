/** Rebuilds the Copilot CLI events that records were imported from. */
import { partsOf } from "../../context/entry.js";
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { type Message, type ToolResultPart, textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import { withRepeats } from "../repeated-output.js";

export const requestsOf = (message: Message): JsonObject[] =>
  partsOf(message, "tool_call").map(({ id, name, input, rawInput, extra }) => ({
    toolCallId: id,
    name,
    arguments: rawInput ?? input,
    ...extra,
  }));

/** Returns an event's `data` with the result's text put back, as `result.content` or `error.message`. */
export function outcomeOf(result: ToolResultPart, data: JsonObject): JsonObject {
  if (result.shape === "absent") return data;
  const [field, name] = result.isError && !data.result ? ["error", "message"] : ["result", "content"];
  return { ...data, [field]: { ...asObject(data[field]), [name]: textOf(result.content) } };
}

export function lineOf(record: SessionRecord): Json | undefined {
  if (record.type !== "message") return record.native;
  const [first] = record.content;
  const line = asObject(withRepeats(record.native ?? {}, first));
  const data = asObject(line.data);
  if (first?.type === "tool_result") return { ...line, data: outcomeOf(first, data) };
  const requests = requestsOf(record);
  const said = {
    content: record.shape === "absent" ? undefined : textOf(record.content),
    reasoningText: partsOf(record, "reasoning")[0]?.text,
    toolRequests: requests.length > 0 ? requests : undefined,
  };
  return { ...line, data: { ...said, ...data } };
}
