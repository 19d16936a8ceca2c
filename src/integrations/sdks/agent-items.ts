/** Converts OpenAI Agents SDK items to and from Responses API ("wire") items, to reuse that API's code. */
import type { AgentInputItem } from "@openai/agents";
import { readResponses } from "../../context/dialects/openai-responses.js";
import { openaiResponses } from "../../context/renderers/openai-responses.js";
import type { Renderer } from "../../context/repairs/target.js";
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import type { MessageDraft } from "../../model/records.js";

const origin = "openai-agents";
const RENAMED = new Map([
  ["function_call_result", "function_call_output"],
  ["computer_call_result", "computer_call_output"],
]);
const PAIRED = /^(?:function|computer|shell|apply_patch)_call(?:_output)?$/;

/** Returns a URL for a tool's picture or file, given as a URL string or as an object with a URL or data. */
function urlOf(source: unknown): string | undefined {
  const { data, url, mediaType = "image/png" } = asObject(source);
  if (data === undefined) return asString(source) ?? asString(url);
  return `data:${mediaType};base64,${typeof data === "string" ? data : Buffer.from(data as never).toString("base64")}`;
}

function wirePart(value: Json): Json {
  const part = asObject(value);
  const image = urlOf(part.image);
  const file = urlOf(part.file);
  if (image && (part.type === "input_image" || part.type === "image"))
    return { ...rest(part, "image"), type: "input_image", image_url: image };
  if (!file?.startsWith("data:")) return part.type === "file" ? { ...part, type: "input_file" } : value;
  const filename = part.filename ?? asObject(part.file).filename;
  return { ...rest(part, "file"), type: "input_file", filename, file_data: file };
}

function wireOutput(output: Json | undefined): Json | undefined {
  if (!isObject(output)) return Array.isArray(output) ? output.map(wirePart) : output;
  if (output.type === "computer_screenshot") return { ...rest(output, "data"), image_url: output.data };
  return output.type === "text" ? output.text : [wirePart(output)];
}

function toWire(item: JsonObject): JsonObject {
  if (item.role === "user" && Array.isArray(item.content))
    return { ...item, content: item.content.map(wirePart) };
  const type = RENAMED.get(String(item.type)) ?? String(item.type);
  if (!PAIRED.test(type)) return item;
  const output = type.endsWith("_output") ? { output: wireOutput(item.output) } : {};
  return { ...rest(item, "callId"), type, call_id: item.callId, ...output };
}

function agentPart(value: Json): Json {
  const { image_url: image, file_data: file, ...part } = asObject(value);
  return part.type === "computer_screenshot" ? { ...part, data: image } : { image, file, ...part };
}

/** Converts a Responses item to the SDK's. `names` collects each call's name, which its result repeats. */
function fromWire(item: JsonObject, names: Map<Json | undefined, Json | undefined>): JsonObject {
  const { role, content, call_id: callId, output } = item;
  if (role === "assistant" && typeof content === "string")
    return {
      type: "message",
      status: "completed",
      ...item,
      content: [{ type: "output_text", text: content }],
    };
  if (role === "system" && Array.isArray(content))
    return { ...item, content: content.map((part) => asObject(part).text).join("\n") };
  if (role === "user" && Array.isArray(content)) return { ...item, content: content.map(agentPart) };
  if (!PAIRED.test(String(item.type))) return item;
  const paired = { ...rest(item, "call_id"), callId };
  if (item.type === "function_call") names.set(callId, item.name);
  if (item.type === "computer_call_output")
    return { ...paired, type: "computer_call_result", output: agentPart(output ?? {}) };
  if (item.type !== "function_call_output") return paired;
  const result = typeof output === "string" ? { type: "text", text: output } : asArray(output).map(agentPart);
  return {
    status: "completed",
    ...paired,
    type: "function_call_result",
    name: names.get(callId) ?? item.name,
    output: result,
  };
}

export const readItems = (items: readonly unknown[]): MessageDraft[] =>
  items.flatMap((item) => readResponses(toWire(asObject(item)))).map((draft) => ({ ...draft, origin }));

export interface AgentRequest {
  instructions?: string;
  input: AgentInputItem[];
}

export const agentItems: Renderer<AgentRequest> = {
  ...openaiResponses,
  origin,
  // Reasoning with only an id is not sent again, since that works only if the provider stored the item.
  replays: ({ extra }) =>
    Boolean(extra?.rawContent) ||
    Object.keys(rest(asObject(extra?.providerData), "id", "type") ?? {}).length > 0,
  render(prepared, options) {
    const { instructions, input } = openaiResponses.render(prepared, options);
    const names = new Map<Json | undefined, Json | undefined>();
    return { instructions, input: input.map((item) => fromWire(item, names) as AgentInputItem) };
  },
};
