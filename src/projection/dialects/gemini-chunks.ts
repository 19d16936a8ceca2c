/** A streamed Gemini response comes as chunks, each in the shape of a whole response. */
import { asArray, asObject, type Json, type JsonObject, rest } from "../../model/json.js";

const isResponse = (value: JsonObject) => !value.parts && Boolean(value.candidates || value.usageMetadata);
const candidateOf = (response: JsonObject) => asObject(asArray(response.candidates)[0]);
const partsOf = (response: JsonObject) => asArray(asObject(candidateOf(response).content).parts);

/** The last chunk says why the model stopped, though one with only the usage may follow it. */
function continues(before: JsonObject, next: JsonObject): boolean {
  if (!isResponse(before) || !isResponse(next) || (before.promptFeedback && !before.candidates)) return false;
  if (before.responseId && next.responseId && before.responseId !== next.responseId) return false;
  return !candidateOf(before).finishReason || (partsOf(next).length === 0 && !next.promptFeedback);
}

/** Text is joined up to a signature, which stays with the text that it ends. */
function joinedParts(parts: Json[]): Json[] {
  const joined: Json[] = [];
  for (const part of parts) {
    const [last, next] = [asObject(joined.at(-1)), asObject(part)];
    const sameKind = Boolean(last.thought) === Boolean(next.thought) && !rest(last, "text", "thought");
    if (typeof last.text === "string" && typeof next.text === "string" && sameKind)
      joined[joined.length - 1] = { ...next, text: last.text + next.text };
    else if (next.text !== "" || rest(next, "text")) joined.push(part);
  }
  return joined;
}

/** Usage is a running total, so like every other field, the latest counts. */
function merged(before: JsonObject, next: JsonObject): JsonObject {
  const content = { role: "model", parts: joinedParts([...partsOf(before), ...partsOf(next)]) };
  const given = Object.fromEntries(Object.entries(next).filter(([, value]) => value !== undefined));
  return { ...before, ...given, candidates: [{ ...candidateOf(before), ...candidateOf(next), content }] };
}

/** The same list, with each stream's chunks as one response. */
export function joinChunks(values: readonly unknown[]): unknown[] {
  const whole: unknown[] = [];
  for (const value of values) {
    const [before, next] = [asObject(whole.at(-1)), asObject(value)];
    if (continues(before, next)) whole[whole.length - 1] = merged(before, next);
    else whole.push(value);
  }
  return whole;
}
