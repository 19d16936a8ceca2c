import type { Agent } from "../agent.js";
import { placesOf } from "./places.js";

export const opencode = {
  id: "opencode",
  name: "opencode",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "opencode --session",
  mcpClient: "opencode",
  history: placesOf("opencode").history,
} as const satisfies Agent;
