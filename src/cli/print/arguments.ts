/** A tool call's arguments, laid out for reading: one to a line, nested ones indented, and edits as diffs. */

import { isObject, type Json, type JsonObject } from "../../model/json.js";
import { parsedInput, type ToolCallPart } from "../../model/message.js";
import { diffIn, EDITS } from "../../operations/export/calls.js";
import type { Style } from "../output.js";
import { safe, safeLine } from "../safe-text.js";

/** Its text is safe for a terminal. */
export interface ArgumentLine {
  text: string;
  style?: Style;
}

const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan", "*": "bold" };

const indented = (lines: ArgumentLine[], first = "  "): ArgumentLine[] =>
  lines.map(({ text, style }, index) => ({ text: (index === 0 ? first : "  ") + text, style }));

function textLines(text: string, isDiff = text.startsWith("*** Begin Patch")): ArgumentLine[] {
  const lines = safe(text).replace(/\n$/, "").split("\n");
  return lines.map((line) => ({ text: line, style: isDiff ? DIFF_STYLES[line.charAt(0)] : undefined }));
}

/** Nothing for a value that needs lines of its own. */
function inline(value: Json | undefined): string | undefined {
  if (typeof value === "string") return value.includes("\n") ? undefined : safe(value === "" ? '""' : value);
  const items = Array.isArray(value) ? value : isObject(value) ? Object.values(value) : [];
  const isShort = (item: Json | undefined) => typeof item !== "object" && !String(item).includes("\n");
  const fits = items.length === 0 || (Array.isArray(value) && items.every(isShort));
  return fits ? safe(JSON.stringify(value ?? null)) : undefined;
}

function objectLines(object: JsonObject): ArgumentLine[] {
  const diff = diffIn(object);
  const inDiff = EDITS.find((names) => names.every((name) => typeof object[name] === "string")) ?? [];
  const fields = Object.entries(object).flatMap(([key, value]): ArgumentLine[] => {
    if (value === undefined || inDiff.includes(key)) return [];
    const label = `${safeLine(key)}:`;
    const brief = inline(value);
    return brief === undefined
      ? [{ text: label }, ...indented(linesOf(value))]
      : [{ text: `${label} ${brief}` }];
  });
  return diff === undefined ? fields : [...fields, { text: "@@", style: "cyan" }, ...textLines(diff, true)];
}

function linesOf(value: Json): ArgumentLine[] {
  const brief = inline(value);
  if (brief !== undefined) return [{ text: brief }];
  // A dash would look like a line that a diff removes.
  if (Array.isArray(value)) return value.flatMap((item) => indented(linesOf(item), "• "));
  return isObject(value) ? objectLines(value) : textLines(String(value));
}

export function argumentLines(call: ToolCallPart): ArgumentLine[] {
  const input = parsedInput(call) ?? call.rawInput ?? "";
  return input === "" || (isObject(input) && Object.keys(input).length === 0) ? [] : linesOf(input);
}
