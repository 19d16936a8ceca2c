import { join } from "node:path";
import type { Agent } from "../agent.js";
import { codexFolder } from "./places.js";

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
