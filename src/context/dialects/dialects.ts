/** The message formats (dialects) that `append` accepts, each with its reader. */
import { TurnlogError } from "../../model/errors.js";
import type { Target } from "../../model/message.js";
import type { MessageDraft } from "../../model/records.js";
import { readAiSdk } from "./ai-sdk.js";
import { readAnthropic } from "./anthropic.js";
import { joinChunks, readGemini } from "./gemini.js";
import { readChat } from "./openai-chat.js";
import { readResponses } from "./openai-responses.js";
import { readTurnlog } from "./turnlog.js";

export type Dialect = "turnlog" | Target;

const READERS: Record<Dialect, (value: unknown) => MessageDraft[]> = {
  turnlog: (value) => [readTurnlog(value)],
  anthropic: (value) => [readAnthropic(value)],
  "openai-chat": (value) => [readChat(value)],
  "openai-responses": readResponses,
  gemini: (value) => [readGemini(value)],
  "ai-sdk": readAiSdk,
};

/** Reads a message, a whole response, or a list of them. */
export function readMessages(value: unknown, from: Dialect): MessageDraft[] {
  if (!Object.hasOwn(READERS, from)) {
    throw new TurnlogError("bad_usage", `"from" must be one of ${Object.keys(READERS).join(", ")}.`);
  }
  if (!Array.isArray(value)) return READERS[from](value);
  return (from === "gemini" ? joinChunks(value) : value).flatMap((each) => READERS[from](each));
}
