/** Writes the Anthropic Messages shape. */
import { asArray, type Json, type JsonObject } from "../../model/json.js";
import { type Part, textPart } from "../../model/message.js";
import { writeBlock } from "../dialects/anthropic.js";
import type { Prepared, Renderer, Sendable } from "../repairs/target.js";
import { withBreakpoints } from "./breakpoints.js";
import { asUser, contentOf, isCommon, joined, systemText, without } from "./parts.js";
import type { AnthropicRequest } from "./requests.js";
import { toolsFor } from "./tools.js";

/** A block as it came, but for what the API would refuse. */
function sendableBlock(part: Part, message: Sendable): Json {
  // Only the model may cite.
  if (part.type === "text" && message.role !== "assistant" && asArray(part.extra?.citations).length > 0)
    return writeBlock({ ...part, extra: without(part.extra, "citations") });
  if (part.type === "tool_call") return writeBlock({ ...part, input: part.input ?? {}, rawInput: undefined });
  if (part.type !== "tool_result") return writeBlock(part);
  return {
    type: "tool_result",
    tool_use_id: part.callId,
    content: contentOf(part, message.own, (inner) => sendableBlock(inner, message)),
    is_error: part.extra?.status === undefined ? part.isError : undefined,
    ...part.extra,
  };
}

/** Some models take a system message between the user's turn and their own. It goes only if it came that way. */
function placed(message: Sendable, index: number, all: Sendable[]): Sendable {
  const [before, after] = [all[index - 1]?.role, all[index + 1]?.role ?? "assistant"];
  const fits = message.own && (before === "user" || before === "tool") && after === "assistant";
  return message.role === "system" && !fits ? asUser(message) : message;
}

function writeSystem({ setup, opening }: Prepared): Json | undefined {
  const text = systemText(setup);
  const blocks = Array.isArray(setup.system)
    ? setup.system.filter((block) => String(block.text).trim())
    : undefined;
  const recorded: Part[] =
    blocks?.map((data) => ({ type: "opaque", data: { type: "text", ...data } })) ??
    (text ? [textPart(text)] : []);
  const content = [...recorded, ...opening.flatMap((message) => message.content)];
  const [only] = recorded.length === 0 ? opening : [];
  const system: Sendable = { ...only, role: "system", content };
  return content.length === 0
    ? undefined
    : contentOf(system, system.own, (part) => sendableBlock(part, system));
}

export const anthropic: Renderer<AnthropicRequest> = {
  origin: "anthropic",
  takesTurns: true,
  ownIds: /^[\w-]{1,64}$/,
  replays: ({ extra }) => Boolean(extra?.signature || (extra?.type === "redacted_thinking" && extra.data)),
  takes: (media, { role, own, failed }) =>
    (role === "user" || (role === "tool" && !failed)) &&
    (isCommon(media) || (own && media.url !== undefined)),
  resumes: ({ extra }) => extra?.stop_reason === "pause_turn",

  render(prepared, { cacheBreakpoints }) {
    const turns = joined(prepared.messages.map(placed), (last, next) =>
      last.role === "tool"
        ? next.role === "tool" || next.continues === true
        : last.role === "assistant" && next.continues === true,
    );
    const messages = turns.map(
      (message): JsonObject => ({
        role: message.role === "tool" ? "user" : message.role,
        content: contentOf(message, message.own, (part) => sendableBlock(part, message)),
      }),
    );
    const request = {
      system: writeSystem(prepared),
      tools: toolsFor("anthropic", prepared.setup.tools),
      messages,
    };
    return withBreakpoints(request, cacheBreakpoints) as unknown as AnthropicRequest;
  },
};
