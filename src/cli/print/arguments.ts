/** Formats a tool call's arguments for reading: one per line, nested values indented, and edits as diffs. */

import { isObject, type Json, type JsonObject } from "../../model/json.js";
import { parsedInput, type ToolCallPart } from "../../model/message.js";
import { diffIn, EDITS } from "../../operations/export/calls.js";
import type { Style } from "../output.js";
import { safe, safeLine } from "../safe-text.js";

/** One line of output, whose control characters are already escaped. */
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

/** Formats a value on one line. Returns undefined if the value needs several lines. */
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
  // Use a bullet, since a dash would look like a removed line in a diff.
  if (Array.isArray(value)) return value.flatMap((item) => indented(linesOf(item), "• "));
  return isObject(value) ? objectLines(value) : textLines(String(value));
}

export function argumentLines(call: ToolCallPart): ArgumentLine[] {
  const input = parsedInput(call) ?? call.rawInput ?? "";
  return input === "" || (isObject(input) && Object.keys(input).length === 0) ? [] : linesOf(input);
}
