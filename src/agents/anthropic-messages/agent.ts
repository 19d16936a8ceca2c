import type { Agent } from "../agent.js";

export const anthropicMessages = {
  id: "anthropic-messages",
  name: "Anthropic messages",
  reader: () => import("./reader.js"),
} as const satisfies Agent;
