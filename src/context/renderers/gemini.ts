import { asObject, isObject, type Json, type JsonObject } from "../../model/json.js";
import { isMedia, type Part, type ToolResultPart, textOf } from "../../model/message.js";
import { partsOf } from "../entry.js";
import type { Renderer, Sendable } from "../repairs/target.js";
import { asUser, dataOf, isCommon, joined, systemText, withMediaApart, without } from "./parts.js";
import type { GeminiRequest } from "./requests.js";
import { toolsFor } from "./tools.js";

/** The placeholder signature that Google documents for a call that Gemini did not make. */
const NO_SIGNATURE = "skip_thought_signature_validator";

const nested = (extra: JsonObject | undefined, field: string, value: JsonObject): JsonObject => ({
  ...extra,
  [field]: { ...value, ...asObject(extra?.[field]) },
});

function writeResult(result: ToolResultPart): JsonObject {
  const data = dataOf(result);
  const response = isObject(data)
    ? data
    : { [result.isError ? "error" : "output"]: data ?? textOf(result.content) };
  const parts = result.content.filter(({ type }) => type !== "text").map(writePart);
  const fields = { id: result.callId || undefined, name: result.name, response, parts: parts[0] && parts };
  return nested(result.extra, "functionResponse", fields);
}

function writePart(part: Part): Json {
  if (part.type === "opaque") return part.data;
  if (part.type === "tool_result") return writeResult(part);
  if (isMedia(part)) return nested(part.extra, "inlineData", { mimeType: part.mediaType, data: part.data });
  if (part.type !== "tool_call") return { text: part.text, ...part.extra };
  return nested(part.extra, "functionCall", { id: part.id || undefined, name: part.name, args: part.input });
}

/**
 * Gives a reply's first call a placeholder signature if it has none, as Gemini 3 and later require. Replies
 * that Gemini 1 or 2 made get no placeholder. With `omitReasoning`, the real signatures are removed first.
 */
function signed(reply: Sendable, omitReasoning = false): Sendable {
  const first =
    reply.own && /gemini-[12]/.test(reply.model ?? "") ? undefined : partsOf(reply, "tool_call")[0];
  const content = reply.content.flatMap((part): Part[] => {
    if (part.type === "opaque") return [part];
    if (omitReasoning && part.type === "text" && part.text === "" && reply.content.length > 1) return [];
    const extra = omitReasoning ? without(part.extra, "thoughtSignature") : part.extra;
    const unsigned = part === first && !extra?.thoughtSignature;
    return [{ ...part, extra: unsigned ? { ...extra, thoughtSignature: NO_SIGNATURE } : extra }];
  });
  return { ...reply, content };
}

export const gemini: Renderer<GeminiRequest> = {
  origin: "gemini",
  takesTurns: true,
  pairsByOrder: true,
  ownIds: /^/,
  replays: () => true,
  takes: (media, { role, own }) =>
    media.url === undefined &&
    media.mediaType !== "image/gif" &&
    (own || (role !== "assistant" && isCommon(media))),
  needs: (part) => part.type === "text" && Boolean(part.extra?.thoughtSignature),

  render({ setup, opening, messages }, { omitReasoning }) {
    const apart = withMediaApart(messages, ({ own }) => !own).map((each) =>
      each.role === "system" ? asUser(each) : each,
    );
    const turns = joined(apart, (last, next) => last.role === next.role && next.role !== "user");
    const contents = turns.map((turn) => ({
      role: turn.role === "assistant" ? "model" : "user",
      parts: (turn.role === "assistant" ? signed(turn, omitReasoning) : turn).content.map(writePart),
    }));
    const text = systemText(setup);
    const parts = [...(text ? [{ text }] : []), ...opening.flatMap(({ content }) => content.map(writePart))];
    const config = { systemInstruction: parts[0] && { parts }, tools: toolsFor("gemini", setup.tools) };
    return {
      config: (config.systemInstruction ?? config.tools) && config,
      contents,
    } as unknown as GeminiRequest;
  },
};
