/** Reads OpenAI chat messages: a bare list, a request body, or one message per line. */
import { chatReader, isChatMessage, readChatMessage, unfoldChat } from "../chat-reader.js";
import type { Reader } from "../reader.js";

export const reader: Reader = {
  ...chatReader("openai-chat", readChatMessage),
  recognizes: isChatMessage,
  unfold: (document) => unfoldChat(document),
};
