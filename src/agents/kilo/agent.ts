import type { Agent } from "../agent.js";
import { placesOf } from "../opencode/places.js";

/** Kilo CLI, and Kilo Code's editor extension from version 7, are built on opencode 1. */
export const kilo = {
  id: "kilo",
  name: "Kilo CLI",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  resume: "kilo --session",
  mcpClient: "kilo",
  history: { ...placesOf("kilo").history, usualFolder: /\/kilo(?:\/[^/]+|[\w.-]*)\.db$/ },
} as const satisfies Agent;
