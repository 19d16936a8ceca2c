/** Reads the Gemini shape: a `Content`, or a whole response. */
import { asArray, asObject, asString, isObject, type Json, type JsonObject, rest } from "../../model/json.js";
import { type Message, type Part, type ToolResultPart, textPart, userRole } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { splitPrompt, tokens } from "../../model/usage.js";
import { mediaKind, notA, opaque, readData } from "./parts.js";

const isResponse = (value: JsonObject) => !value.parts && Boolean(value.candidates || value.usageMetadata);
const candidateOf = (response: JsonObject) => asObject(asArray(response.candidates)[0]);
const partsOf = (response: JsonObject) => asArray(asObject(candidateOf(response).content).parts);

/** Whether two stream chunks are one response. After a `finishReason`, only an empty chunk can join. */
function continues(before: JsonObject, next: JsonObject): boolean {
  if (!isResponse(before) || !isResponse(next) || (before.promptFeedback && !before.candidates)) return false;
  if (before.responseId && next.responseId && before.responseId !== next.responseId) return false;
  return !candidateOf(before).finishReason || (partsOf(next).length === 0 && !next.promptFeedback);
}

/** Merges adjacent text parts. A thought signature ends a merge, and stays on the text before it. */
function joinedParts(parts: Json[]): Json[] {
  const joined: Json[] = [];
  for (const part of parts) {
    const last = asObject(joined.at(-1));
    const next = asObject(part);
    const sameKind = Boolean(last.thought) === Boolean(next.thought) && !rest(last, "text", "thought");
    if (typeof last.text === "string" && typeof next.text === "string" && sameKind)
      joined[joined.length - 1] = { ...next, text: last.text + next.text };
    else if (next.text !== "" || rest(next, "text")) joined.push(part);
  }
  return joined;
}

/** Merges two chunks. The later chunk's fields win, including usage, which is a running total. */
function merged(before: JsonObject, next: JsonObject): JsonObject {
  const content = { role: "model", parts: joinedParts([...partsOf(before), ...partsOf(next)]) };
  const given = Object.fromEntries(Object.entries(next).filter(([, value]) => value !== undefined));
  return { ...before, ...given, candidates: [{ ...candidateOf(before), ...candidateOf(next), content }] };
}

/** Merges each stream's chunks, which all have the shape of a whole response, into one response. */
export function joinChunks(values: readonly unknown[]): unknown[] {
  const whole: unknown[] = [];
  for (const value of values) {
    const before = asObject(whole.at(-1));
    const next = asObject(value);
    if (continues(before, next)) whole[whole.length - 1] = merged(before, next);
    else whole.push(value);
  }
  return whole;
}

const refuse = (why: string) => notA("a Gemini message", why);

/** Returns the part without the `known` keys of its nested object `field`, to be stored as `extra`. */
function extraOf(part: JsonObject, field: string, ...known: string[]): JsonObject | undefined {
  const inner = rest(asObject(part[field]), ...known);
  return inner ? { ...part, [field]: inner } : rest(part, field);
}

function readMedia(part: Json): ToolResultPart["content"][number] {
  const { mimeType: mediaType, data } = asObject(asObject(part).inlineData);
  if (!isObject(part) || typeof mediaType !== "string" || typeof data !== "string") return opaque(part);
  const extra = extraOf(part, "inlineData", "mimeType", "data");
  return { type: mediaKind(mediaType), mediaType, data, extra };
}

/** Reads a function response. `{output: text}` and `{error: text}` become text, and anything else JSON. */
function readResult(part: JsonObject, name: string): ToolResultPart {
  const { id, response, parts } = asObject(part.functionResponse);
  const { output, error } = asObject(response);
  const text = Object.keys(asObject(response)).length === 1 ? asString(output ?? error) : undefined;
  const body = text === undefined ? readData(response ?? {}) : { content: [textPart(text)] };
  return {
    type: "tool_result",
    callId: asString(id) ?? "",
    name,
    ...body,
    content: [...body.content, ...asArray(parts).map(readMedia)],
    isError: error ? true : undefined,
    extra: extraOf(part, "functionResponse", "id", "name", "response", "parts"),
  };
}

/** Reads any part. A call without an id gets the id "", and is later paired by name and order. */
function readPart(part: Json): Part {
  if (!isObject(part)) return opaque(part);
  const { id, name, args } = asObject(part.functionCall);
  if (typeof name === "string") {
    const extra = extraOf(part, "functionCall", "id", "name", "args");
    return { type: "tool_call", id: asString(id) ?? "", name, input: args, extra };
  }
  const answered = asString(asObject(part.functionResponse).name);
  if (answered !== undefined) return readResult(part, answered);
  if (typeof part.text !== "string") return readMedia(part);
  return { type: part.thought ? "reasoning" : "text", text: part.text, extra: rest(part, "text") };
}

function readMessage(given: JsonObject): Message {
  if (!Array.isArray(given.parts)) throw refuse('it needs a list of "parts", or of "candidates"');
  const { role = "user" } = given;
  const content = given.parts.map(readPart);
  const common = { content, origin: "gemini", extra: rest(given, "role", "parts") };
  if (role === "model" || role === "system")
    return { role: role === "model" ? "assistant" : role, ...common };
  if (role === "user" || role === "function" || role === "tool")
    return { role: userRole(content), ...common };
  throw refuse('"role" must be "user" or "model"');
}

export function readGemini(value: unknown): MessageDraft {
  const given = asObject(value);
  const { candidates, usageMetadata: usage, promptFeedback } = given;
  if (given.parts || !(candidates || usage || promptFeedback))
    return { type: "message", ...readMessage(given) };

  // A blocked response has no content, but its usage must still be recorded.
  const [first, ...others] = asArray(candidates);
  const candidate = asObject(first);
  const responseId = asString(given.responseId);
  const model = asString(given.modelVersion);
  const prompt = tokens(asObject(usage).promptTokenCount) + tokens(asObject(usage).toolUsePromptTokenCount);
  return {
    type: "message",
    ...readMessage({ parts: [], ...asObject(candidate.content), role: "model" }),
    provider: "google",
    model,
    responseId,
    native: {
      ...rest(given, "responseId", "modelVersion", "usageMetadata", "sdkHttpResponse"),
      candidates: [rest(candidate, "content") ?? {}, ...others],
    },
    usage: isObject(usage)
      ? {
          key: responseId || undefined,
          ...splitPrompt(prompt, usage.cachedContentTokenCount, 0),
          output: tokens(usage.candidatesTokenCount) + tokens(usage.thoughtsTokenCount),
          model,
          raw: usage,
        }
      : undefined,
  };
}
