import type { Agent } from "../agent.js";

export const openaiChat = {
  id: "openai-chat",
  name: "OpenAI chat messages",
  reader: () => import("./reader.js"),
} as const satisfies Agent;
