import { join } from "node:path";
import type { Agent } from "../agent.js";
import { claudeFolder } from "./places.js";

export const claudeCode = {
  id: "claude-code",
  name: "Claude Code",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "claude --resume",
  mcpClient: "claude-code",
  history: {
    places: (env, userHome) => [join(claudeFolder(env, userHome), "projects")],
    pattern: /^[^/]+\/(?:[^/]+\/subagents\/(?:.+\/)?agent-)?[^/]+\.jsonl$/,
    usualFolder: /\/\.claude\/projects\//,
    depth: 5,
  },
} as const satisfies Agent;
