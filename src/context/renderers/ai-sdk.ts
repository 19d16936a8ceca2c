/** Writes the Vercel AI SDK's `ModelMessage` shape. It must suit any provider that the SDK may call. */
import { asObject, type Json, type JsonObject } from "../../model/json.js";
import { isMedia, type MediaPart, type Part, type ToolResultPart, textOf } from "../../model/message.js";
import { has, partsOf } from "../entry.js";
import type { Renderer, Sendable } from "../repairs/target.js";
import { asUser, contentOf, dataOf, isCommon, joined, systemText, withMediaApart, without } from "./parts.js";
import type { AiSdkRequest } from "./requests.js";

function writeMedia({ type: kind, mediaType, url, data, extra }: MediaPart): JsonObject {
  const type = extra?.type ?? kind;
  const field = type === "image" ? "image" : "data";
  const written = { type, [field]: url ?? data, mediaType, ...extra };
  return extra?.[field] ? { ...written, [field]: { type: "data", data } } : written;
}

function writeOutput(result: ToolResultPart, own?: boolean): JsonObject {
  const kept = asObject(result.extra?.output);
  if (kept.type === "execution-denied") return kept;
  const prefix = result.isError ? "error-" : "";
  const data = dataOf(result);
  if (data !== undefined) return { type: `${prefix}json`, value: data, ...kept };
  if (own && result.shape === undefined && !result.isError)
    return { type: "content", value: result.content.map((part) => writePart(part)), ...kept };
  return { type: `${prefix}text`, value: textOf(result.content), ...kept };
}

function writePart(part: Part, own?: boolean): Json {
  if (part.type === "opaque") return part.data;
  if (isMedia(part)) return writeMedia(part);
  if (part.type === "tool_call")
    return {
      type: "tool-call",
      toolCallId: part.id,
      toolName: part.name,
      input: part.input ?? {},
      ...part.extra,
    };
  if (part.type !== "tool_result") return { type: part.type, text: part.text, ...part.extra };
  const output = writeOutput(part, own);
  return { type: "tool-result", toolCallId: part.callId, toolName: part.name, ...part.extra, output };
}

function writeMessage(message: Sendable): JsonObject {
  const { role, own, extra } = message;
  const content =
    role === "system" ? textOf(message.content) : contentOf(message, own, (part) => writePart(part, own));
  return { role, content, ...extra };
}

/**
 * Removes OpenAI's `itemId` from a part. The SDK would send the part as a reference to that stored item, and
 * OpenAI rejects such a reference if the reply's reasoning is not sent too.
 */
function withoutItemId(part: Part): Part {
  const options = part.type === "opaque" ? {} : asObject(part.extra?.providerOptions);
  if (part.type === "opaque" || !options.openai) return part;
  const providerOptions = { ...options, openai: without(asObject(options.openai), "itemId") };
  return { ...part, extra: { ...part.extra, providerOptions } };
}

export const aiSdk: Renderer<AiSdkRequest> = {
  origin: "ai-sdk",
  takesTurns: true,
  ownIds: /^[\w-]{1,40}$/,
  // Each of the SDK's providers skips reasoning that it cannot use.
  replays: () => true,
  takes: (media, { role, own }) => own || (role !== "assistant" && isCommon(media)),
  unlinked: (entry) => ({ ...entry, content: entry.content.map(withoutItemId) }),
  needs: (part) => part.type === "text" && JSON.stringify(part.extra ?? {}).includes('"thoughtSignature"'),
  willAnswer(call, round) {
    const blocks = round.flatMap((message) => partsOf(message, "opaque")).map(({ data }) => asObject(data));
    const asked = blocks.find(
      ({ type, toolCallId }) => type === "tool-approval-request" && toolCallId === call.id,
    );
    const decided = ({ type, approvalId }: JsonObject) =>
      type === "tool-approval-response" && approvalId === asked?.approvalId;
    return asked !== undefined && round.at(-1)?.role === "tool" && blocks.some(decided);
  },

  render({ setup, opening, messages }) {
    const foreign = opening.filter(({ own }) => !own).map(({ content }) => textOf(content));
    const system = [systemText(setup), ...foreign].filter(Boolean);
    const apart = withMediaApart(messages, ({ own }) => !own).map((each) =>
      each.role === "system" && !each.own ? asUser(each) : each,
    );
    // The SDK runs an approved call again unless its result is in the same message as the approval.
    const turns = joined(apart, (last, next) =>
      next.role === "tool"
        ? last.role === "tool" && has(next, "opaque")
        : next.role === "assistant" && next.continues === true,
    );
    return {
      system: system.join("\n\n") || undefined,
      messages: [...opening.filter(({ own }) => own), ...turns].map(writeMessage),
    } as unknown as AiSdkRequest;
  },
};
