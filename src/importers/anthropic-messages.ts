/** Anthropic messages: a list of them, or a request that has one and perhaps a system prompt. */
import { isObject, rest } from "../model/json.js";
import { chatImporter, isAnthropic, readChatMessage, unfoldChat } from "./chat.js";
import type { Importer } from "./importer.js";

export const anthropicMessages: Importer = {
  ...chatImporter("anthropic-messages", readChatMessage),

  unfold(document) {
    if (isObject(document) && (typeof document.system === "string" || Array.isArray(document.system))) {
      const lines = unfoldChat(rest(document, "system") ?? {});
      return lines && [{ role: "system", content: document.system }, ...lines];
    }
    const lines = unfoldChat(document);
    return lines?.some(isAnthropic) ? lines : undefined;
  },
};
