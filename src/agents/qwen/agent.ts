import { join, resolve } from "node:path";
import { type Agent, expandHome, type Folder } from "../agent.js";

export const qwenFolder: Folder = (env, userHome) =>
  resolve(expandHome(env.QWEN_HOME, userHome) || join(userHome, ".qwen"));

export const qwenProjects: Folder = (env, userHome) =>
  resolve(expandHome(env.QWEN_RUNTIME_DIR, userHome) || qwenFolder(env, userHome), "projects");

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
