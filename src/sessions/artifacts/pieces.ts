/** Ids for the texts of a message that are stored inline, so that they can be read like artifacts. */

import { sha256 } from "../../model/ids.js";
import { type Message, type ToolCallPart, textOf } from "../../model/message.js";

export const referenceTo = (seq: number, text: string): string => `r${seq}-${sha256(text).slice(0, 10)}`;

export const argumentsText = (call: ToolCallPart): string =>
  call.rawInput ?? JSON.stringify(call.input ?? {});

export function referableTexts(message: Message): string[] {
  const texts = message.content.flatMap((part) => {
    if (part.type === "tool_call") return [argumentsText(part)];
    return part.type === "tool_result" ? [textOf(part.content)] : [];
  });
  return [...texts, message.typed ?? textOf(message.content)];
}
