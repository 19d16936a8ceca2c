/** Reads Anthropic messages: a bare list, or a request body with an optional system prompt. */
import { isObject, rest } from "../../model/json.js";
import { chatReader, isAnthropic, readChatMessage, unfoldChat } from "../chat-reader.js";
import type { Reader } from "../reader.js";

export const reader: Reader = {
  ...chatReader("anthropic-messages", readChatMessage),

  unfold(document) {
    if (isObject(document) && (typeof document.system === "string" || Array.isArray(document.system))) {
      const lines = unfoldChat(rest(document, "system") ?? {});
      return lines && [{ role: "system", content: document.system }, ...lines];
    }
    const lines = unfoldChat(document);
    return lines?.some(isAnthropic) ? lines : undefined;
  },
};
