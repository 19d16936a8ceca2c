import type { Agent } from "../agent.js";

export const miniSweAgent = {
  id: "mini-swe-agent",
  name: "mini-SWE-agent",
  reader: () => import("./reader.js"),
} as const satisfies Agent;
