/**
 * Masking for display, in two steps.
 *
 * 1. An operation that cuts text into hunks, lines or pages masks the whole text first, with `lineMasker`
 *    or `maskKeepingLines`, because no rule recognises a piece of a private key.
 * 2. The command, the terminal browser and the site pass the output that they mask through a `Masker`.
 */

import type { Summary } from "../model/summary.js";
import { mergeSpans, type SecretFinder, type Span } from "../model/text.js";
import { MASK, maskField, maskText } from "./mask.js";
import { losslessEncoding } from "./scrubbed.js";

/** Masks likely secrets in output. */
export interface Masker {
  text(text: string): string;
  /** Returns plain data with every string masked, at any depth. The input is not modified. */
  value<T>(value: T): T;
  summary(summary: Summary): Summary;
}

/**
 * Appended to clipped text before a search, so that a secret that was cut short still matches a rule. It
 * stands for the rest of the secret, and for the characters that could end it.
 */
const CONTINUATION = `${"0".repeat(40)}@"'`;
/** How much of the line before an ellipsis is examined. */
const CLIPPED_CHARS = 512;
/** A clipped key shorter than this is left visible: it is little more than its vendor's prefix. */
const PREFIX_CHARS = 8;

/** Extends `find` to match secrets that an ellipsis cuts short, and to skip existing masks. */
function displayFinder(find: SecretFinder): SecretFinder {
  return (text) => {
    const spans = [...find(text)];
    for (let from = 0, cut = text.indexOf("…"); cut >= 0; from = cut + 1, cut = text.indexOf("…", from)) {
      const before = text.slice(Math.max(from, cut - CLIPPED_CHARS), cut);
      const line = before.slice(before.lastIndexOf("\n") + 1);
      for (const [start, end] of find(line + CONTINUATION)) {
        const stump = line.slice(start);
        const isPrefix = stump.length < PREFIX_CHARS && find(stump + CONTINUATION).length > 0;
        if (stump !== "" && end > line.length && !isPrefix) spans.push([cut - stump.length, cut]);
      }
    }
    const isInMask = ([start, end]: Span) =>
      text.slice(Math.max(0, end - MASK.length), start + MASK.length).includes(MASK);
    return spans.length === 0 ? spans : mergeSpans(spans.filter((span) => !isInMask(span)));
  };
}

/** Matches a key that is a short word, like turnlog's own field names. Any other key may be a secret. */
const FIELD_NAME = /^[A-Za-z]{1,19}$/;

function maskValue(value: unknown, name: string, find: SecretFinder): unknown {
  if (typeof value === "string") return maskField(value, name, find);
  if (typeof value !== "object" || value === null || "toJSON" in value) return value;
  if (Array.isArray(value)) return value.map((item) => maskValue(item, name, find));
  const fields = new Map<string, unknown>();
  for (const key of Object.keys(value)) {
    const masked = FIELD_NAME.test(key) ? key : maskText(key, find);
    const unique = fields.has(masked) ? `${masked} ${fields.size}` : masked;
    fields.set(unique, maskValue(Reflect.get(value, key), key, find));
  }
  return Object.fromEntries(fields);
}

function gatherStrings(value: unknown, name: string, byName: Map<string, Set<string>>): void {
  if (typeof value === "string") byName.get(name)?.add(value);
  else if (Array.isArray(value)) for (const item of value) gatherStrings(item, name, byName);
  else if (typeof value === "object" && value !== null) {
    for (const key in value) {
      if (!byName.has(key)) byName.set(key, new Set());
      gatherStrings(Reflect.get(value, key), key, byName);
    }
  }
}

/** Matches times and hex ids: most strings in a list. With no label, no built-in rule matches one. */
const TIME_OR_ID = /^[\da-f:.TZ-]*$/;

/** Returns all the text that masking `value` would search, without the many repeats in a session list. */
function searchedText(value: unknown): string {
  const byName = new Map([["", new Set<string>()]]);
  gatherStrings(value, "", byName);
  const texts = [...byName.keys()];
  const collect: SecretFinder = (text) => {
    if (!TIME_OR_ID.test(text)) texts.push(text);
    return [];
  };
  const collectClipped = displayFinder(collect);
  for (const [name, strings] of byName)
    for (const text of strings) maskField(text, name, text.includes("…") ? collectClipped : collect);
  return texts.join("\n");
}

/** Builds a masker. If the cheap `mayHoldSecret` test clears all of a value's strings, `find` is skipped. */
export function maskerOf(find: SecretFinder, mayHoldSecret?: (text: string) => boolean): Masker {
  const findShown = displayFinder(find);
  function value<T>(given: T): T {
    if (mayHoldSecret && !mayHoldSecret(searchedText(given))) return given;
    return maskValue(given, "", findShown) as T;
  }
  return { text: value, value, summary: (summary) => ({ ...value(summary), id: summary.id }) };
}

/** Masks a multi-line secret line by line, so that line numbers do not change. */
export function maskKeepingLines(text: string, find: SecretFinder): string {
  return maskText(text, find, (secret) => secret.replace(/[^\r\n]+/g, MASK));
}

/**
 * Searches the whole of each version of a file, and returns a function that masks any run of its lines,
 * such as a hunk. `encoding` is how those lines were decoded.
 */
export function lineMasker(
  versions: Buffer[],
  encoding: "utf8" | "latin1",
  find: SecretFinder,
): (lines: string) => string {
  const maskedLines = new Map<string, string>();
  for (const bytes of versions) {
    const actual = losslessEncoding(bytes);
    const text = bytes.toString(actual);
    const masked = maskKeepingLines(text, find);
    if (masked === text) continue;
    const shown = Buffer.from(masked, actual).toString(encoding).split(/\r?\n/);
    for (const [index, line] of bytes.toString(encoding).split(/\r?\n/).entries())
      if (line !== shown[index]) maskedLines.set(line, shown[index] ?? MASK);
  }
  if (maskedLines.size === 0) return (lines) => lines;
  return (lines) =>
    lines
      .split(/(\r?\n)/)
      .map((line) => maskedLines.get(line) ?? line)
      .join("");
}
