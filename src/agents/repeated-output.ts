import { type Json, mapStrings, replacePointers } from "../model/json.js";
import type { Part } from "../model/message.js";

const SHORTEST_REPEAT = 64;

/**
 * Agents keep a second copy of a tool's result, for the screen. Only a string that is the same to the
 * letter gives way, to a pointer into the result's content.
 */
export function withoutRepeats(report: Json, result: Part | undefined): Json {
  if (result?.type !== "tool_result") return report;
  const shown = result.content.map((part) =>
    part.type === "text" ? part.text : part.type === "opaque" || part.data,
  );
  return mapStrings(report, (text) => {
    const index = text.length < SHORTEST_REPEAT ? -1 : shown.indexOf(text);
    return index < 0 ? text : { $result: index };
  });
}

/** The inverse of `withoutRepeats`. */
export function withRepeats(report: Json, result: Part | undefined): Json {
  if (result?.type !== "tool_result") return report;
  return replacePointers(report, "$result", (index) => {
    const part = result.content[Number(index)];
    return part?.type === "text" ? part.text : part?.type === "opaque" ? undefined : part?.data;
  });
}
