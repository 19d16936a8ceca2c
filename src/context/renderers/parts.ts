/** Helpers shared by the renderers of all providers' requests. */
import { asString, type Json, type JsonObject, tryParse } from "../../model/json.js";
import {
  isMedia,
  type MediaPart,
  type Part,
  type Shape,
  type ToolResultPart,
  textOf,
  textPart,
} from "../../model/message.js";
import type { Setup } from "../../model/step.js";
import type { Sendable } from "../repairs/target.js";

const COMMON_IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Whether media is widely accepted: an inline PDF, or a picture of a common type or at a web URL. */
export function isCommon({ type, mediaType, url }: MediaPart): boolean {
  if (type === "file") return mediaType === "application/pdf" && url === undefined;
  return url === undefined ? COMMON_IMAGES.includes(mediaType ?? "") : /^https?:/.test(url);
}

/**
 * Writes a `content` field. If the message came from this provider (`own`), the field keeps its original
 * form. Otherwise it is a string if it has only one plain text part, and a list if not.
 */
export function contentOf(
  holder: { content: readonly Part[]; shape?: Shape },
  own: boolean | undefined,
  write: (part: Part) => Json,
): Json | undefined {
  const { content, shape } = holder;
  if (content.length === 0 && shape !== undefined)
    return { string: "", null: null, absent: undefined, json: "" }[shape];
  const plain = content.length === 1 && content[0]?.type === "text" && !content[0].extra;
  return plain && (!own || shape !== undefined) ? textOf(content) : content.map(write);
}

/** Returns the parsed value of a JSON tool result, or undefined for any other result. */
export const dataOf = ({ shape, content: [first] }: ToolResultPart): Json | undefined =>
  shape === "json" && first?.type === "text" ? tryParse(first.text) : undefined;

/** Wraps a system message as a user message, for providers that accept system text only at the start. */
export const asUser = ({ content }: Sendable): Sendable => ({
  role: "user",
  content: [textPart(`<system>\n${textOf(content)}\n</system>`)],
});

/** Returns the recorded system prompt as text, or undefined if it is blank. */
export function systemText({ system }: Setup): string | undefined {
  const text = Array.isArray(system)
    ? system.map((block) => asString(block.text) ?? "").join("\n\n")
    : system;
  return text?.trim() ? text : undefined;
}

/** Merges each message into the previous message when `joins` returns true for the pair. */
export function joined(messages: Sendable[], joins: (last: Sendable, next: Sendable) => boolean): Sendable[] {
  const all: Sendable[] = [];
  for (const next of messages) {
    const last = all.at(-1);
    if (last && joins(last, next))
      all[all.length - 1] = { ...next, shape: undefined, content: [...last.content, ...next.content] };
    else all.push(next);
  }
  return all;
}

/** Moves media from tool results into a following user message, for providers whose results are text only. */
export function withMediaApart(messages: Sendable[], moves: (message: Sendable) => boolean): Sendable[] {
  let waiting: Part[] = [];
  const move = (part: Part): Part => {
    if (part.type !== "tool_result") return part;
    const media = part.content.filter(isMedia);
    if (media.length === 0) return part;
    waiting.push(textPart(`[Attached to the result of ${part.name}:]`), ...media);
    const others = part.content.filter((each) => !isMedia(each));
    return { ...part, content: others.length > 0 ? others : [textPart("(attached below)")] };
  };
  return messages.flatMap((message, index): Sendable[] => {
    if (message.role !== "tool") return [message];
    const moved = moves(message) ? { ...message, content: message.content.map(move) } : message;
    if (waiting.length === 0 || messages[index + 1]?.role === "tool") return [moved];
    const content = waiting;
    waiting = [];
    return [moved, { role: "user", content }];
  });
}

export const without = (fields: JsonObject | undefined, key: string): JsonObject | undefined =>
  fields && { ...fields, [key]: undefined };
