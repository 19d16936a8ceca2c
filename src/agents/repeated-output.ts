import { type Json, mapStrings, replacePointers } from "../model/json.js";
import type { Part } from "../model/message.js";

const MIN_REPEAT_CHARS = 64;

/**
 * Replaces long strings in `report` that exactly repeat a part of `result` with `{$result: index}` pointers.
 * Agents keep a second copy of a tool's result for display, and this avoids storing it twice.
 */
export function withoutRepeats(report: Json, result: Part | undefined): Json {
  if (result?.type !== "tool_result") return report;
  const shown = result.content.map((part) =>
    part.type === "text" ? part.text : part.type === "opaque" || part.data,
  );
  return mapStrings(report, (text) => {
    const index = text.length < MIN_REPEAT_CHARS ? -1 : shown.indexOf(text);
    return index < 0 ? text : { $result: index };
  });
}

/** Replaces the `{$result: index}` pointers that `withoutRepeats` made with the original strings. */
export function withRepeats(report: Json, result: Part | undefined): Json {
  if (result?.type !== "tool_result") return report;
  return replacePointers(report, "$result", (index) => {
    const part = result.content[Number(index)];
    return part?.type === "text" ? part.text : part?.type === "opaque" ? undefined : part?.data;
  });
}
