/** What the readers of all dialects share. */
import { TurnlogError } from "../../model/errors.js";
import type { Json } from "../../model/json.js";
import { type MediaPart, type OpaquePart, type Shape, type TextPart, textPart } from "../../model/message.js";

export const opaque = (data: Json): OpaquePart => ({ type: "opaque", data });

export const notA = (what: string, why: string): TurnlogError =>
  new TurnlogError("bad_input", `This is not ${what}: ${why}.`);

/** A `content` field as a list of parts, with the shape to give it back. */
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

/** A `data:` URL as the bytes that it holds; any other as it is. */
export function readUrl(url: string): Pick<MediaPart, "mediaType" | "data" | "url"> {
  const head = /^data:([\w.+-]+\/[\w.+-]+);base64,/.exec(url);
  return head ? { mediaType: head[1], data: url.slice(head[0].length) } : { url };
}
