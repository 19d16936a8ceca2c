import type { Agent } from "../agent.js";

export const sweAgent = {
  id: "swe-agent",
  name: "SWE-agent",
  reader: () => import("./reader.js"),
} as const satisfies Agent;
