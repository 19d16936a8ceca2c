/** OpenAI chat messages: a list of them, a request that has one, or one on each line. */
import { chatReader, isChatMessage, readChatMessage, unfoldChat } from "../chat-reader.js";
import type { Reader } from "../reader.js";

export const reader: Reader = {
  ...chatReader("openai-chat", readChatMessage),
  recognizes: isChatMessage,
  unfold: (document) => unfoldChat(document),
};
