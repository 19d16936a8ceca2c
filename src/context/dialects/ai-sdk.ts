/** Reads the Vercel AI SDK's shape: a `ModelMessage`, or one step or all steps of `generateText`. */
import {
  asArray,
  asObject,
  asString,
  isObject,
  type Json,
  type JsonObject,
  rest,
  stringOf,
} from "../../model/json.js";
import { type MediaPart, type Part, ROLES, type ToolResultPart, textPart } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { mediaKind, notA, opaque, readContent, readCost, readData, readUrl } from "./parts.js";

const refuse = (why: string) => notA("an AI SDK message", why);

/** Reads media given as bytes, base64 or a URL. Bytes are converted to base64, and a `URL` to a string. */
function readSource(source: unknown): Pick<MediaPart, "mediaType" | "data" | "url"> | undefined {
  if (source instanceof Uint8Array) return { data: Buffer.from(source).toString("base64") };
  if (source instanceof ArrayBuffer) return readSource(new Uint8Array(source));
  if (source instanceof URL) return readUrl(source.href);
  // Version 7 tags each source with its kind.
  if (isObject(source) && (source.type === "data" || source.type === "url"))
    return readSource(source[source.type]);
  if (typeof source !== "string") return undefined;
  return /^[a-z][a-z\d+.-]*:/i.test(source) ? readUrl(source) : { data: source };
}

/** Reads a text or media part. Media keep their SDK `type` in `extra`: a picture may be typed "file". */
function readPlainPart(part: Json): ToolResultPart["content"][number] {
  if (!isObject(part)) return opaque(part);
  const type = stringOf(part.type);
  if (type === "text" && typeof part.text === "string")
    return { type, text: part.text, extra: rest(part, "type", "text") };
  const field = type === "image" ? "image" : "data";
  const source =
    ["image", "file", "media", "image-data", "file-data"].includes(type) && readSource(part[field]);
  if (!source) return opaque(part);
  const mediaType = source.mediaType ?? asString(part.mediaType);
  const kind = type.startsWith("image") ? "image" : mediaKind(mediaType);
  const extra = rest(part, field, "mediaType");
  const tagged = asObject(part[field]).type !== undefined && source.data !== undefined;
  return {
    type: kind,
    ...source,
    mediaType,
    extra: tagged ? { ...extra, [field]: { type: "data" } } : extra,
  };
}

function readOutput(output: JsonObject): Pick<ToolResultPart, "content" | "shape" | "isError"> {
  const { type, value, reason } = output;
  const isError = type === "error-text" || type === "error-json" || type === "execution-denied" || undefined;
  if (type === "content") return { content: asArray(value).map(readPlainPart) };
  if (type === "json" || type === "error-json") return { ...readData(value), isError };
  const text = type === "execution-denied" ? (asString(reason) ?? "The call was denied.") : asString(value);
  if (text === undefined) throw refuse('a tool result\'s "output" must be like {"type":"text","value":"…"}');
  return { content: [textPart(text)], shape: "string", isError };
}

/** Reads any part. A call that the provider ran needs no result from the host, so it is kept as opaque. */
function readPart(part: Json, role: string): Part {
  if (!isObject(part)) return opaque(part);
  const { type, text, toolCallId: id, toolName: name, input } = part;
  if (type === "reasoning" && typeof text === "string")
    return { type, text, extra: rest(part, "type", "text") };
  if (typeof id !== "string" || typeof name !== "string") return readPlainPart(part);
  const known = ["type", "toolCallId", "toolName"];
  if (type === "tool-call" && !part.providerExecuted) {
    const args = typeof input === "string" ? { rawInput: input } : { input };
    return { type: "tool_call", id, name, ...args, extra: rest(part, ...known, "input") };
  }
  if (type !== "tool-result" || role !== "tool") return opaque(part);
  const output = asObject(part.output);
  const kept = output.type === "execution-denied" ? output : rest(output, "type", "value");
  const extra = kept ? { ...rest(part, ...known), output: kept } : rest(part, ...known, "output");
  return { type: "tool_result", callId: id, name, ...readOutput(output), extra };
}

function readMessage(value: unknown): MessageDraft {
  const message = asObject(value);
  const role = ROLES.find((known) => known === message.role);
  if (!role) throw refuse(`"role" must be one of ${ROLES.join(", ")}`);
  if (typeof message.content !== "string" && !Array.isArray(message.content))
    throw refuse(
      '"content" must be a string or a list of parts. Pass UI messages through convertToModelMessages, or to appendUI of turnlog/ai-sdk',
    );
  const content = readContent(message.content, (part) => readPart(part, role));
  return { type: "message", role, ...content, origin: "ai-sdk", extra: rest(message, "role", "content") };
}

/**
 * Returns how many of a step's messages repeat earlier steps. AI SDK 6 repeats all `before` earlier messages.
 * AI SDK 7, whose steps have a `callId`, repeats none.
 */
export const repeatedIn = (step: unknown, before: number): number =>
  asObject(step).callId === undefined ? before : 0;

/** Reads one SDK step (a model call and its tool results), skipping its first `seen` messages. */
export function readStep(value: unknown, seen = 0): MessageDraft[] {
  const { response, usage, model: described } = asObject(value);
  const { messages, id, modelId } = asObject(response);
  const drafts = asArray(messages).slice(seen).map(readMessage);
  if (seen > 0 && drafts.length === 0 && asArray(messages).length < seen)
    throw refuse('a step has fewer messages than the one before it, and no "callId"');
  let reply = drafts.findLast(({ role }) => role === "assistant");
  if (!reply) {
    reply = readMessage({ role: "assistant", content: [] });
    drafts.push(reply);
  }
  reply.provider = asString(asObject(described).provider)?.split(".")[0];
  reply.model = asString(modelId);
  reply.responseId = asString(id);
  if (!isObject(usage)) return drafts;
  const details = asObject(usage.inputTokenDetails);
  reply.usage = {
    key: reply.responseId || undefined,
    ...splitPrompt(usage.inputTokens, details.cacheReadTokens, details.cacheWriteTokens),
    output: tokens(usage.outputTokens),
    costUsd: readCost(asObject(usage.raw)),
    model: reply.model,
    raw: isObject(usage.raw) ? usage.raw : undefined,
  };
  return drafts;
}

const countIn = (step: unknown) => asArray(asObject(asObject(step).response).messages).length;

function readResult(steps: Json[], all: Json[]): MessageDraft[] {
  // In version 7, the results of calls that were approved before the run belong to no step.
  const inSteps = steps.reduce<number>((sum, step) => sum + countIn(step), 0);
  const approved = all.slice(0, Math.max(0, all.length - inSteps)).map(readMessage);
  const replies = steps.flatMap((step, index) => [
    ...asArray(asObject(step).experimental_steeringMessages).map(readMessage),
    ...readStep(step, repeatedIn(step, countIn(steps[index - 1]))),
  ]);
  return [...approved, ...replies];
}

export function readAiSdk(value: unknown): MessageDraft[] {
  const given = asObject(value);
  if ("textStream" in given)
    throw refuse("a stream has to end first. Append { steps: await result.steps }, or use turnlog/ai-sdk");
  if (Array.isArray(given.steps)) return readResult(given.steps, asArray(given.responseMessages));
  return Array.isArray(asObject(given.response).messages) ? readStep(value) : [readMessage(value)];
}
