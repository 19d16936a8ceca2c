/** What the renderers of all targets share. */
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

/** A picture of a type that every provider but Gemini reads, or a PDF. */
export function isCommon({ type, mediaType, url }: MediaPart): boolean {
  if (type === "file") return mediaType === "application/pdf" && url === undefined;
  return url === undefined ? COMMON_IMAGES.includes(mediaType ?? "") : /^https?:/.test(url);
}

export const urlOf = ({ url, mediaType, data }: MediaPart): string =>
  url ?? `data:${mediaType};base64,${data}`;

/** A `content` field: as it came if it is the target's own, and else a string if one will do. */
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

/** The value of a result that is data. */
export const dataOf = ({ shape, content: [first] }: ToolResultPart): Json | undefined =>
  shape === "json" && first?.type === "text" ? tryParse(first.text) : undefined;

/** For a provider that takes system text only ahead of the conversation. */
export const asUser = ({ content }: Sendable): Sendable => ({
  role: "user",
  content: [textPart(`<system>\n${textOf(content)}\n</system>`)],
});

/** The recorded system prompt as text, unless it is blank. */
export function systemText({ system }: Setup): string | undefined {
  const text = Array.isArray(system)
    ? system.map((block) => asString(block.text) ?? "").join("\n\n")
    : system;
  return text?.trim() ? text : undefined;
}

/** Joins each message to the one before it where `joins` says so. */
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

/** For a provider whose results hold only text: the pictures follow the last result, in a user message. */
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
