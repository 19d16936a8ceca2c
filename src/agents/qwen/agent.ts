import type { Agent } from "../agent.js";
import { qwenProjects } from "./places.js";

export const qwen = {
  id: "qwen",
  name: "Qwen Code",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "qwen --resume",
  mcpClient: "qwen",
  history: {
    places: (env, userHome) => [qwenProjects(env, userHome)],
    pattern: /^[^/]+\/(?:chats\/(?:archive\/)?|subagents\/[^/]+\/agent-)[^/.]+\.jsonl$/,
    folders: /^[^/]+(?:$|\/(?:chats|subagents)\b)/,
    usualFolder: /\/\.qwen\/projects\//,
    depth: 3,
  },
} as const satisfies Agent;
