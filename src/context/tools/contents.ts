/** The `history` tool's view of a message: its text, calls and results, minus what the host injected. */

import { isMedia, type Message, type Part, textOf } from "../../model/message.js";
import type { RecordOf } from "../../model/records.js";
import { boundary, clip } from "../../model/text.js";
import type { Blobs } from "../../sessions/record-source.js";
import { argumentsText, resultId } from "../references.js";

/** Counted against a page for each `Content` on top of its text, so that many empty parts are paged too. */
const FRAME_CHARS = 200;
const INLINE_BYTES = /(;base64,)[\w+/=-]{200}[\w+/=-]*/g;
const SEALED = /((?:encrypted_?(?:content|index)|signature)\\?": ?\\?")[\w+/=-]{64}[\w+/=-]*/gi;

export interface Content {
  part: Part;
  /** The name of the field in the tool's reply that contains `text`. */
  field: "text" | "input" | "output" | "error";
  text: string;
  about: { kind: "text" | "tool_call" | "tool"; [field: string]: unknown };
}

const byHost = ({ role, voice }: Message) => role === "system" || voice === "injected";
const saidIn = (message: Message) => (byHost(message) ? "" : (message.typed ?? textOf(message.content)));

export const isShown = (message: Message): boolean =>
  saidIn(message) !== "" ||
  message.content.some((part) => part.type.startsWith("tool_") || (!byHost(message) && isMedia(part)));

/** Lists a message's visible contents, and the kinds omitted. `toolOf` finds a result's missing tool name. */
export function contentsOf(
  message: RecordOf<"message">,
  blobs: Blobs,
  toolOf: (callId: string) => string | undefined,
): { contents: Content[]; omitted: string[] } {
  const omitted = new Set<string>();
  const without = (text: string, pattern: RegExp, kind: string) =>
    text.replace(pattern, (_, lead) => {
      omitted.add(kind);
      return `${lead}[left out]`;
    });
  const content = (part: Part, field: Content["field"], text: string, about: Content["about"]): Content => ({
    part,
    field,
    text: without(without(text, INLINE_BYTES, "attachment"), SEALED, "encrypted"),
    about,
  });
  const leaveOut = (part: Part) => omitted.add(isMedia(part) ? "attachment" : part.type);
  const label = (text: string | undefined) => text && clip(text, 80);

  const said = saidIn(message);
  if (said !== textOf(message.content)) omitted.add("injected");
  const contents = said === "" ? [] : [content({ type: "text", text: said }, "text", said, { kind: "text" })];
  for (const part of message.content) {
    if (part.type === "tool_call") {
      const about = { kind: "tool_call", tool: label(part.name), call_id: label(part.id) } as const;
      contents.push(content(part, "input", argumentsText(part), about));
    } else if (part.type === "tool_result") {
      const failed = Boolean(part.isError || part.exitCode);
      const whole = part.artifact && blobs(part.artifact.blob)?.toString();
      if (part.artifact && whole === undefined) omitted.add("lost_output");
      for (const inner of part.content) if (inner.type !== "text") leaveOut(inner);
      contents.push(
        content(part, failed ? "error" : "output", whole ?? textOf(part.content), {
          kind: "tool",
          tool: label(part.name ?? toolOf(part.callId)),
          call_id: label(part.callId),
          status: failed ? "error" : "ok",
          exit_code: part.exitCode,
          artifact_id: resultId(message.seq, part),
        }),
      );
    } else if (part.type !== "text") leaveOut(part);
  }
  return { contents, omitted: [...omitted].slice(0, 10).map((kind) => clip(kind, 40)) };
}

/** A content's index, and an offset in its text. */
export type TextPosition = [index: number, offset: number];

/** Returns up to `room` characters of contents from `start`, and the position where the rest begins. */
export function sliceContents(
  contents: Content[],
  start: TextPosition,
  room: number,
): [object[], TextPosition | undefined] {
  const shown: object[] = [];
  let left = room;
  let offset = start[1];
  for (const [index, { about, field, text }] of contents.entries()) {
    if (index < start[0]) continue;
    if (left < FRAME_CHARS) return [shown, [index, 0]];
    const end = boundary(text, offset + left);
    const piece = end - offset < text.length ? { offset, total_chars: text.length } : {};
    shown.push({ ...about, [field]: text.slice(offset, end), ...piece });
    if (end < text.length) return [shown, [index, end]];
    left = left - (end - offset) - FRAME_CHARS;
    offset = 0;
  }
  return [shown, undefined];
}
