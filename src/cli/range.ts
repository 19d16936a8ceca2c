import { TurnlogError } from "../model/errors.js";
import type { Range } from "../review/range.js";

/** `A`, or `A..B` with both ends. */
export function numberRange(label: string, text: string): Range {
  const [, from, to = from] = /^(\d{1,15})(?:\.\.(\d{1,15}))?$/.exec(text) ?? [];
  if (from !== undefined) return { from: Number(from), to: Number(to) };
  throw new TurnlogError(
    "bad_usage",
    `${label} takes a whole number or a range such as 3..5, not "${text}".`,
  );
}
