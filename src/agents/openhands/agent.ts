import type { Agent } from "../agent.js";

export const openhands = {
  id: "openhands",
  name: "OpenHands",
  reader: () => import("./reader.js"),
} as const satisfies Agent;
