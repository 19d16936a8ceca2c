/** The shapes that `project` gives. */
import type { Target } from "../../model/message.js";
import type { Renderer } from "../repairs/target.js";
import { aiSdk } from "./ai-sdk.js";
import { anthropic } from "./anthropic.js";
import { gemini } from "./gemini.js";
import { openaiChat } from "./openai-chat.js";
import { openaiResponses } from "./openai-responses.js";
import type { Requests } from "./requests.js";

export const RENDERERS: { [T in Target]: Renderer<Requests[T]> } = {
  anthropic,
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  gemini,
  "ai-sdk": aiSdk,
};
