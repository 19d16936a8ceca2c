/** Rebuilds the Gemini CLI lines that records were imported from. A reply's repeated lines become one. */
import { writeContent } from "../../context/dialects/parts.js";
import { partsOf } from "../../context/entry.js";
import { asArray, asObject, type Json, type JsonObject } from "../../model/json.js";
import { type Part, type ToolResultPart, textOf } from "../../model/message.js";
import type { RecordOf, SessionRecord } from "../../model/records.js";
import type { RebuildContext } from "../reader.js";
import { withRepeats } from "../repeated-output.js";

export function partOf(part: Part): Json {
  if (part.type === "opaque") return part.data;
  if (part.type === "tool_call")
    return { functionCall: { id: part.id, name: part.name, args: part.input }, ...part.extra };
  if (part.type !== "image" && part.type !== "file") return { text: textOf([part]), ...part.extra };
  return { inlineData: { mimeType: part.mediaType, data: part.data ?? "" }, ...part.extra };
}

/** Converts a tool result. A leading text part becomes the `functionResponse`, and the others follow it. */
function resultParts({ callId: id, name, content, isError }: ToolResultPart): Json[] {
  const [first, ...others] = content;
  if (first?.type !== "text") return content.map(partOf);
  const response = { [isError ? "error" : "output"]: first.text, ...first.extra };
  return [{ functionResponse: { id, name, response } }, ...others.map(partOf)];
}

function callsOf(id: string, session: RebuildContext): JsonObject[] | undefined {
  const calls = session.entry(`${id}/calls`);
  const results = session.entry(`${id}/results`);
  if (calls?.type !== "message") return undefined;
  const answers = results?.type === "message" ? partsOf(results, "tool_result") : [];
  return partsOf(calls, "tool_call").map(({ id, name, input: args, extra }) => {
    const index = answers.findIndex(({ callId }) => callId === id);
    const answer = answers[index];
    if (!answer) return { id, name, args, ...extra };
    const others = withRepeats(asArray(results?.native)[index] ?? {}, answer);
    return { id, name, args, result: resultParts(answer), ...asObject(others) };
  });
}

function replyLine(record: RecordOf<"message">, session: RebuildContext): JsonObject {
  const thoughts = partsOf(record, "reasoning").map(({ text, extra }) => ({ ...extra, description: text }));
  const said = record.content.filter(({ type }) => type !== "reasoning");
  const isPlain = said.length <= 1 && said.every((part) => part.type === "text" && !("extra" in part));
  const content = isPlain ? textOf(said) : said.map(partOf);
  const toolCalls = callsOf(record.src?.key ?? "", session);
  return {
    ...asObject(record.native),
    content,
    thoughts,
    tokens: record.usage?.raw,
    model: record.model,
    toolCalls,
  };
}

export function lineOf(record: SessionRecord, session: RebuildContext): Json | undefined {
  if (record.type !== "message") return record.native;
  if (/\/(?:calls|results)$/.test(record.src?.key ?? "")) return undefined;
  if (record.role === "assistant") return replyLine(record, session);
  const line = asObject(record.native);
  if (record.role === "user") return { ...line, content: writeContent(record, partOf) };
  return { content: partsOf(record, "tool_result").flatMap(resultParts), ...line };
}
