/**
 * Converts messages from opencode 1's format to opencode 2's. Each converted message keeps its id, time and
 * usage, so that turnlog's next import from opencode recognises it as already stored. The exceptions are
 * compactions: a finished one loses its usage, and an unfinished or failed one is dropped.
 */
import { readUrl } from "../../context/dialects/parts.js";
import { asArray, asObject, type Json, type JsonObject, stringOf } from "../../model/json.js";

const textsOf = (parts: JsonObject[]) =>
  parts
    .flatMap(({ type, text, ignored }) => (type === "text" && !ignored ? [stringOf(text)] : []))
    .join("\n\n");

function stateOf(state: JsonObject): JsonObject {
  const { status, output, error = "The call was interrupted.", metadata } = state;
  const input = asObject(state.input);
  if (status !== "completed")
    return { status: "error", input, error: { type: "tool.execution", message: stringOf(error) }, metadata };
  const files = asArray(state.attachments)
    .map(asObject)
    .map(({ url, mime }) => ({ type: "file", uri: url, mime }));
  return { status, input, content: [{ type: "text", text: stringOf(output) }, ...files], metadata };
}

function contentOf(part: JsonObject, created: Json | undefined): Json[] {
  const { type, text, metadata: native } = part;
  if (type === "text" || type === "reasoning") return [{ type, text, native }];
  if (type !== "tool") return [];
  const { start = created, end } = asObject(asObject(part.state).time);
  const time = { created: start, completed: end };
  return [{ type, id: part.callID, name: part.tool, state: stateOf(asObject(part.state)), time }];
}

function attachmentOf({ type, url, mime, filename: name }: JsonObject): Json[] {
  const { data } = type === "file" ? readUrl(stringOf(url)) : { data: undefined };
  return data === undefined ? [] : [{ data, mime, name, source: { type: "inline" } }];
}

/** Converts version 1 lines to version 2. Lines that are already version 2 pass through. */
export function upgraded(lines: Json[]): Json[] {
  let keepID: Json | undefined;
  return lines.flatMap((line): Json[] => {
    if (asObject(line).info === undefined) return [line];
    const info = asObject(asObject(line).info);
    const parts = asArray(asObject(line).parts).map(asObject);
    const { id, role, agent = "build", providerID, modelID, cost, tokens, finish } = info;
    const { created, completed } = asObject(info.time);
    const request = parts.find(({ type }) => type === "compaction");
    if (request) keepID = request.tail_start_id;
    if (request || (info.summary === true && (info.error || !completed))) return [];
    const head = { id, time: { created } };
    if (info.summary === true)
      return [
        {
          ...head,
          type: "compaction",
          status: "completed",
          reason: "auto",
          summary: textsOf(parts),
          metadata: { keepID },
        },
      ];
    if (role === "user")
      return [{ ...head, type: "user", text: textsOf(parts), files: parts.flatMap(attachmentOf) }];
    const content = parts.flatMap((part) => contentOf(part, created));
    const time = { created, completed: completed ?? created };
    return [
      {
        id,
        type: "assistant",
        time,
        agent,
        model: { providerID, id: modelID },
        content,
        finish,
        cost,
        tokens,
      },
    ];
  });
}
