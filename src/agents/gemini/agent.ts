import { join, resolve } from "node:path";
import type { Agent, Folder } from "../agent.js";

export const geminiFolder: Folder = (env, userHome) => resolve(env.GEMINI_CLI_HOME || userHome, ".gemini");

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
