/** OpenAI chat messages: a list of them, a request that has one, or one on each line. */
import { chatImporter, isChatMessage, readChatMessage, unfoldChat } from "./chat.js";
import type { Importer } from "./importer.js";

export const openaiChat: Importer = {
  ...chatImporter("openai-chat", readChatMessage),
  recognizes: isChatMessage,
  unfold: (document) => unfoldChat(document),
};
