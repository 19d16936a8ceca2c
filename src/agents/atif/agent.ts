import type { Agent } from "../agent.js";

export const atif = {
  id: "atif",
  name: "ATIF",
  reader: () => import("./reader.js"),
} as const satisfies Agent;
