/** Helpers shared by the readers of all providers' message formats. */
import { messageOf, TurnlogError } from "../../model/errors.js";
import { asNumber, asObject, type Json, type JsonObject, tryParse } from "../../model/json.js";
import {
  type MediaPart,
  type OpaquePart,
  type Part,
  type Shape,
  type TextPart,
  textOf,
  textPart,
} from "../../model/message.js";
import { tokens } from "../../model/usage.js";

export const opaque = (data: Json): OpaquePart => ({ type: "opaque", data });

export const notA = (what: string, why: string): TurnlogError =>
  new TurnlogError("bad_input", `This is not ${what}: ${why}.`);

/** Reads a `content` field as a list of parts. `shape` notes if it was a string, null or absent. */
export function readContent<P>(
  content: Json | undefined,
  readPart: (block: Json) => P,
): { content: (P | TextPart | OpaquePart)[]; shape?: Shape } {
  if (Array.isArray(content)) return { content: content.map((block) => readPart(block)) };
  if (typeof content === "string") return { content: [textPart(content)], shape: "string" };
  if (content === undefined || content === null)
    return { content: [], shape: content === null ? "null" : "absent" };
  return { content: [opaque(content)] };
}

/** Splits a base64 `data:` URL into its media type and data. Any other URL is returned unchanged. */
export function readUrl(url: string): Pick<MediaPart, "mediaType" | "data" | "url"> {
  const head = /^data:([\w.+-]+\/[\w.+-]+);base64,/.exec(url);
  return head ? { mediaType: head[1], data: url.slice(head[0].length) } : { url };
}

export const mediaKind = (mediaType: string | undefined): MediaPart["type"] =>
  mediaType?.startsWith("image/") ? "image" : "file";

/** Stores a structured tool result as JSON text, so that it can be searched and moved into a blob. */
export const readData = (value: Json | undefined): { content: TextPart[]; shape: Shape } => ({
  content: [textPart(toJsonText(value ?? null))],
  shape: "json",
});

function toJsonText(value: Json): string {
  try {
    return JSON.stringify(value);
  } catch (cause) {
    throw notA("a tool result", `it cannot be written as JSON (${messageOf(cause)})`);
  }
}

/**
 * Reads the `cost` that routers such as OpenRouter add. If the caller brought their own provider key
 * (`is_byok`), `cost` is only the router's fee, so the provider's cost is added.
 */
export function readCost(usage: JsonObject): number | undefined {
  if (asNumber(usage.cost) === undefined) return undefined;
  if (!usage.is_byok) return tokens(usage.cost);
  const upstream = asNumber(asObject(usage.cost_details).upstream_inference_cost);
  return upstream === undefined ? undefined : tokens(usage.cost) + tokens(upstream);
}

/** Restores a `content` field to the original form that `shape` records, by default a list. */
export function writeContent<P extends Part>(
  { content, shape }: { content: P[]; shape?: Shape },
  writePart: (part: P) => Json,
): Json | undefined {
  if (shape === "absent") return undefined;
  if (shape === "null") return null;
  if (shape === "json") return tryParse(textOf(content)) ?? textOf(content);
  return shape === "string" ? textOf(content) : content.map((part) => writePart(part));
}

/** Returns the media's URL, or else its bytes as a base64 `data:` URL. */
export const writeUrl = ({ url, mediaType, data = "" }: MediaPart): string =>
  url ?? `data:${mediaType};base64,${data}`;
