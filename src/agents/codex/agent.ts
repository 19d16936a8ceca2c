import { join, resolve } from "node:path";
import type { Agent, Folder } from "../agent.js";

export const codexFolder: Folder = (env, userHome) => resolve(env.CODEX_HOME || join(userHome, ".codex"));

export const codex = {
  id: "codex",
  name: "Codex",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "codex resume",
  mcpClient: "codex",
  history: {
    places: (env, userHome) =>
      ["sessions", "archived_sessions"].map((folder) => join(codexFolder(env, userHome), folder)),
    pattern: /(?:^|\/)rollout-[^/]+\.jsonl(?:\.zst)?$/,
    usualFolder: /\/\.codex\//,
    depth: 3,
    successor: (name) => name.replace(/\.zst$/, ""),
  },
} as const satisfies Agent;
