import type { Agent } from "../agent.js";

export const nullray = {
  id: "nullray",
  name: "nullray",
  reader: () => import("./reader.js"),
  resume: "nullray --session",
} as const satisfies Agent;
