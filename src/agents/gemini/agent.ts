import { join } from "node:path";
import type { Agent } from "../agent.js";
import { geminiFolder } from "./places.js";

export const gemini = {
  id: "gemini",
  name: "Gemini CLI",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "gemini --resume",
  mcpClient: "gemini",
  history: {
    places: (env, userHome) => [join(geminiFolder(env, userHome), "tmp")],
    pattern: /^[^/]+\/chats\/(?:[^/]+\/|session-)[^/]+\.jsonl?$/,
    usualFolder: /\/\.gemini\/tmp\//,
    depth: 3,
    successor: (name) => name.replace(/\.json$/, ".jsonl"),
  },
} as const satisfies Agent;
