/** The hash that tells whether an entry has been imported. Key order and the spelling of JSON make no difference to it. */
import { crc32 } from "node:zlib";
import { digest } from "../agents/reader.js";
import type { Json } from "../model/json.js";

/** A longer string is stood for by its length and its CRC-32, which is much quicker than copying it. */
const SHORT_CHARS = 256;

function canonical(value: Json | undefined): string {
  if (typeof value === "string")
    return value.length > SHORT_CHARS ? `#${value.length}:${crc32(value)};` : `"${value.length}:${value}`;
  if (typeof value !== "object" || value === null) return `${value ?? null};`;
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += canonical(item);
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort())
    if (value[key] !== undefined) text += `${key.length}:${key}${canonical(value[key])}`;
  return `{${text}}`;
}

export const entryHash = (value: Json): string => digest(canonical(value));
