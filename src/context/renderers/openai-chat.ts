import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { type Part, type ToolCallPart, textOf } from "../../model/message.js";
import { writeUrl } from "../dialects/parts.js";
import { partsOf } from "../entry.js";
import { argumentsText } from "../references.js";
import type { Renderer, Sendable } from "../repairs/target.js";
import { contentOf, isCommon, joined, systemText, withMediaApart } from "./parts.js";
import type { ChatRequest } from "./requests.js";
import { toolsFor } from "./tools.js";

function writePart(part: Part): Json {
  if (part.type === "opaque") return part.data;
  const { extra } = part;
  if (part.type === "image")
    return { type: "image_url", ...extra, image_url: { url: writeUrl(part), ...asObject(extra?.image_url) } };
  if (part.type !== "file") return { type: "text", text: textOf([part]), ...extra };
  const described = extra ? asObject(extra.file) : { filename: "document.pdf" };
  return { type: "file", ...extra, file: { file_data: writeUrl(part), ...described } };
}

function writeCall(call: ToolCallPart): JsonObject {
  const { id, name, extra } = call;
  if (extra?.type === "custom") return { id, ...extra, custom: { name, input: argumentsText(call) } };
  return { id, type: "function", function: { name, arguments: argumentsText(call) }, ...extra };
}

function writeReply(message: Sendable): JsonObject {
  const calls = partsOf(message, "tool_call").map(writeCall);
  const said = message.content.filter(({ type }) => type !== "tool_call" && type !== "reasoning");
  const reasoning = partsOf(message, "reasoning").map(({ text, extra }) => [
    extra?.field,
    extra?.value ?? text,
  ]);
  // Many OpenAI-compatible servers accept only a string as an assistant message's content.
  const content = message.own
    ? contentOf({ ...message, content: said }, true, writePart)
    : textOf(said) || null;
  return {
    role: "assistant",
    content: Array.isArray(content) && content.length === 0 ? null : content,
    ...Object.fromEntries(reasoning),
    tool_calls: calls.length > 0 ? calls : undefined,
    ...message.extra,
  };
}

function writeMessage(message: Sendable): JsonObject[] {
  const { role, own, extra } = message;
  if (role === "assistant") return [writeReply(message)];
  if (role !== "tool") return [{ role, content: contentOf(message, own, writePart), ...extra }];
  return partsOf(message, "tool_result").map((result) => {
    const content =
      own && result.content.length > 0 ? contentOf(result, own, writePart) : textOf(result.content);
    return { role, tool_call_id: result.callId, content, ...result.extra };
  });
}

export const openaiChat: Renderer<ChatRequest> = {
  origin: "openai-chat",
  takesTurns: false,
  ownIds: /^.{1,40}$/,
  replays: ({ extra }) => typeof extra?.field === "string",
  takes: (media, { role, own }) =>
    (role === "user" || role === "tool") && (isCommon(media) || (own && media.type === "file")),
  takesText: ({ extra }) => extra?.type === "custom",

  render({ setup, opening, messages }) {
    const system = systemText(setup);
    const turns = joined(messages, (_, next) => next.role === "assistant" && next.continues === true);
    const written = [...opening, ...withMediaApart(turns, () => true)].flatMap(writeMessage);
    return {
      tools: toolsFor("openai-chat", setup.tools),
      messages: [...(system ? [{ role: "system", content: system }] : []), ...written],
    } as unknown as ChatRequest;
  },
};
