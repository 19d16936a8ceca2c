/** LangChain's messages, in their serialized form, as turnlog's. They are for lists, search and export; the graph never reads them. */
import { sha256 } from "../../model/hash.js";
import { asArray, asObject, asString, type Json, type JsonObject } from "../../model/json.js";
import { type Role, type TextPart, textPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";

const ROLES = new Map<string, Role>([
  ["Human", "user"],
  ["AI", "assistant"],
  ["Tool", "tool"],
  ["System", "system"],
]);

function textsOf(content: Json | undefined): TextPart[] {
  const texts =
    typeof content === "string" ? [content] : asArray(content).map((block) => asString(asObject(block).text));
  return texts.flatMap((text) => (text ? textPart(text) : []));
}

function reply(fields: JsonObject): Omit<MessageDraft, "type" | "role"> {
  const calls = asArray(fields.tool_calls)
    .map(asObject)
    .map(
      ({ id, name, args }) =>
        ({ type: "tool_call", id: asString(id) ?? "", name: asString(name) ?? "", input: args }) as const,
    );
  const [about, counts] = [asObject(fields.response_metadata), asObject(fields.usage_metadata)];
  const [model, cache] = [asString(about.model_name ?? about.model), asObject(counts.input_token_details)];
  const usage = fields.usage_metadata
    ? {
        ...splitPrompt(counts.input_tokens, cache.cache_read, cache.cache_creation),
        output: tokens(counts.output_tokens),
        model,
      }
    : undefined;
  return { content: [...textsOf(fields.content), ...calls], model, usage };
}

/** Nothing for a value that is no message. */
export function messageIn(value: Json): MessageDraft | undefined {
  const { lc, id, kwargs } = asObject(value);
  const role = lc === 1 && ROLES.get(String(asArray(id).at(-1)).replace(/Message(?:Chunk)?$/, ""));
  if (!role) return undefined;
  const fields = asObject(kwargs);
  const head = {
    type: "message",
    role,
    messageId: asString(fields.id) ?? sha256(JSON.stringify(value)).slice(0, 32),
  } as const;
  if (role === "assistant") return { ...head, ...reply(fields) };
  if (role !== "tool") return { ...head, content: textsOf(fields.content) };
  const result = {
    callId: asString(fields.tool_call_id) ?? "",
    name: asString(fields.name),
    isError: fields.status === "error" || undefined,
  };
  return { ...head, content: [{ type: "tool_result", ...result, content: textsOf(fields.content) }] };
}
