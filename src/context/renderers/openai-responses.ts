/** Writes the OpenAI Responses shape. A message that was read from this shape becomes one item again. */

import { asObject, type Json, type JsonObject, stringOf } from "../../model/json.js";
import { type Part, type ToolCallPart, type ToolResultPart, textOf } from "../../model/message.js";
import { CALLS, outputTypeOf } from "../dialects/openai-responses.js";
import { writeUrl } from "../dialects/parts.js";
import type { WindowEntry } from "../entry.js";
import { argumentsText } from "../references.js";
import type { Renderer, Sendable } from "../repairs/target.js";
import { contentOf, dataOf, isCommon, systemText, without } from "./parts.js";
import type { ResponsesRequest } from "./requests.js";
import { toolsFor } from "./tools.js";

const typeOf = ({ extra }: ToolCallPart) => stringOf(extra?.type ?? "function_call");
/** Whether a call type accepts any text as its output. The other types require a structure of their own. */
const isOrdinary = (type: string) => type === "function_call" || type === "custom_tool_call";

function writePart(part: Part): Json {
  if (part.type === "opaque") return part.data;
  const { extra } = part;
  if (part.type === "image")
    return { ...(extra ?? { type: "input_image", detail: "auto" }), image_url: writeUrl(part) };
  if (part.type === "file")
    return { ...(extra ?? { type: "input_file", filename: "document.pdf" }), file_data: writeUrl(part) };
  return { type: "input_text", text: textOf([part]), ...extra };
}

function writeCall(call: ToolCallPart): JsonObject {
  const type = typeOf(call);
  const named = isOrdinary(type) ? { name: call.name } : {};
  const args = isOrdinary(type) ? argumentsText(call) : (call.rawInput ?? call.input);
  const badId = type === "function_call" && !stringOf(call.extra?.id).startsWith("fc");
  const extra = badId ? without(call.extra, "id") : call.extra;
  return { type, call_id: call.id, ...named, [CALLS.get(type) ?? "arguments"]: args, ...extra };
}

function writeResult(result: ToolResultPart, call: string, own?: boolean): JsonObject {
  const text = result.content.length === 0 && isOrdinary(call) ? "" : contentOf(result, own, writePart);
  const [screenshot] = call === "computer_call" ? result.content.map(writePart) : [];
  const output = isOrdinary(call) ? text : (dataOf(result) ?? screenshot ?? text);
  return { type: outputTypeOf(call), call_id: result.callId, output, ...result.extra };
}

/**
 * Converts one message to Responses API items. Records each tool call's type in `calls`, by call id, because
 * the call's result must be written with the matching output type.
 */
function writeItems(message: Sendable, calls: Map<string, string>): Json[] {
  const { role, own, extra, content } = message;
  const isItem = content.every(({ type }) => type === "opaque") && !extra && role === "assistant";
  if (
    role === "user" ||
    role === "system" ||
    (own && !isItem && content.every(({ type }) => type === "text" || type === "opaque"))
  )
    return [{ role, content: contentOf(message, own, writePart), ...extra }];
  return content.map((part): Json => {
    if (part.type === "opaque") return part.data;
    if (part.type === "reasoning") return part.extra ?? {};
    if (part.type === "tool_result") return writeResult(part, calls.get(part.callId) ?? "function_call", own);
    if (part.type !== "tool_call") return { role, content: textOf([part]), ...extra };
    calls.set(part.id, typeOf(part));
    return writeCall(part);
  });
}

/**
 * Removes a reply's item ids, because the API rejects them if the reply's reasoning is not sent too. Calls
 * that the provider ran itself are removed whole, because they cannot be sent without an id.
 */
function withoutItemIds(entry: WindowEntry): WindowEntry {
  const content = entry.content.flatMap((part): Part[] => {
    if (part.type === "opaque") return /_call$/.test(stringOf(asObject(part.data).type)) ? [] : [part];
    return [part.type === "tool_call" ? { ...part, extra: without(part.extra, "id") } : part];
  });
  return { ...entry, content, extra: without(entry.extra, "id") };
}

/** Drops item ids that the API rejects (invalid, or reused as local servers do), and reasoning with one. */
function withUniqueIds(items: Json[]): Json[] {
  const seen = new Set<Json>();
  return items.flatMap((item): Json[] => {
    const { id, type } = asObject(item);
    if (id === undefined) return [item];
    const usable = !seen.has(id) && /^[\w-]{1,64}$/.test(stringOf(id));
    seen.add(id);
    return usable ? [item] : type === "reasoning" ? [] : [without(asObject(item), "id") ?? {}];
  });
}

export const openaiResponses: Renderer<ResponsesRequest> = {
  origin: "openai-responses",
  takesTurns: false,
  ownIds: /^.{1,64}$/,
  replays: ({ extra }) => Boolean(extra?.encrypted_content),
  takes: (media, { role, own }) =>
    (role === "user" || role === "tool") && (isCommon(media) || (own && media.type === "file")),
  unlinked: withoutItemIds,
  takesText: (call) => typeOf(call) !== "function_call",
  answers(call, { extra, artifact, content }) {
    const type = typeOf(call);
    if (isOrdinary(type)) return extra === undefined || extra.type === outputTypeOf(type);
    if (type === "computer_call" && content[0]?.type === "text") return false;
    return extra?.type === outputTypeOf(type) && !artifact;
  },
  portable: ({ phase }) => (typeof phase === "string" ? { phase } : undefined),

  render({ setup, opening, messages }) {
    const calls = new Map<string, string>();
    return {
      instructions: systemText(setup),
      tools: toolsFor("openai-responses", setup.tools),
      input: withUniqueIds([...opening, ...messages].flatMap((message) => writeItems(message, calls))),
    } as unknown as ResponsesRequest;
  },
};
