/** Plain JSON data, and the narrowing that readers of outside data use. */

import { MAX_DEPTH } from "./limits.js";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** Whether a caller's value is an object of named fields. A Map or an array is not: its entries would go unread. */
export const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  isObject(value) && !(Symbol.iterator in value);

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const asString = (value: unknown): string | undefined =>
  typeof value === "string" ? value : undefined;
export const asNumber = (value: unknown): number | undefined =>
  typeof value === "number" && Number.isFinite(value) ? value : undefined;
export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const asArray = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/** Like `String`, which throws on outside data that has a key named `toString`. */
export const stringOf = (value: unknown): string =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : String(value);

/** The fields of `object` other than `known`, or nothing if there are none. */
export function rest(object: JsonObject, ...known: string[]): JsonObject | undefined {
  let others: JsonObject | undefined;
  for (const key of Object.keys(object)) {
    if (known.includes(key)) continue;
    // Assignment would take this key for the prototype. In a literal, a computed one is only a key.
    if (key === "__proto__") others = { ...others, [key]: object[key] };
    else {
      others ??= {};
      others[key] = object[key];
    }
  }
  return others;
}

/** Parsing takes about 50 bytes of memory for each bracket, so in shorter text they can do no harm. */
const HARMLESS_CHARS = 1_000_000;

/** Whether long text nests deeper than a record may, found without parsing it. */
export function isTooDeepToParse(text: string): boolean {
  if (text.length <= HARMLESS_CHARS) return false;
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length && depth <= MAX_DEPTH; at++) {
    const char = text[at];
    if (char === "\\") at++;
    else if (char === '"') inString = !inString;
    else if (!inString && (char === "[" || char === "{")) depth++;
    else if (!inString && (char === "]" || char === "}")) depth--;
  }
  return depth > MAX_DEPTH;
}

/** Parses text that may well not be JSON. */
export function tryParse(text: string): Json | undefined {
  if (isTooDeepToParse(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A copy of `value` with every string passed through `change`, which also gets the string's key. */
export function mapStrings(value: Json, change: (text: string, key: string) => Json, key = ""): Json {
  if (typeof value === "string") return change(value, key);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change, key));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [name, item && mapStrings(item, change, name)]),
  );
}

/** A copy of `value` in which each `{[name]: target}` is what `resolve` gives for it, if it gives anything. */
export function replacePointers(
  value: Json,
  name: string,
  resolve: (target: Json) => string | undefined,
): Json {
  if (Array.isArray(value)) return value.map((item) => replacePointers(item, name, resolve));
  if (!isObject(value)) return value;
  const target = value[name];
  if (target !== undefined && !rest(value, name)) return resolve(target) ?? value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, item && replacePointers(item, name, resolve)]),
  );
}

/** Whether `value` nests no deeper than a record may. */
export function withinDepth(value: unknown, room = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (room === 0) return false;
  for (const item of Array.isArray(value) ? value : Object.values(value))
    if (typeof item === "object" && !withinDepth(item, room - 1)) return false;
  return true;
}
