/** What a message adds to a request. Tokens are an estimate: four bytes each, and a flat rate for a picture. */
import type { Part } from "../../model/message.js";
import { argumentsText } from "../references.js";

const MEDIA_TOKENS = 1600;
/** For the role, the ids and the punctuation around a part. */
const FRAME_TOKENS = 12;

/** Line breaks and quotes weigh double, as they tend to in a tokenizer. */
export const textTokens = (text: string): number => Math.ceil(Buffer.byteLength(JSON.stringify(text)) / 4);

function bodyTokens(part: Part): number {
  switch (part.type) {
    case "text":
    case "reasoning":
      return textTokens(part.text);
    case "tool_call":
      return FRAME_TOKENS + textTokens(part.name + argumentsText(part));
    case "tool_result":
      return tokensOf(part.content);
    case "image":
    case "file":
      return MEDIA_TOKENS;
    default:
      return textTokens(JSON.stringify(part.data) ?? "");
  }
}

export const tokensOf = (parts: readonly Part[]): number =>
  parts.reduce((sum, part) => sum + FRAME_TOKENS + bodyTokens(part), 0);
