import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";
import { editorFolder } from "../discovery.js";

export const cursor = {
  id: "cursor",
  name: "Cursor",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  resume: "cursor-agent --resume",
  resumable: /\.jsonl$/,
  omitsResults: true,
  history: {
    places: (env, userHome, platform = process.platform) => [
      join(editorFolder("Cursor", env, userHome, platform), "globalStorage", "state.vscdb"),
      resolve(env.CURSOR_CONFIG_DIR || join(userHome, ".cursor"), "projects"),
    ],
    pattern: /^[^/]+\/agent-transcripts\/.+\.jsonl$/,
    folders: /^[^/]+(?:$|\/agent-transcripts\b)/,
    depth: 4,
  },
} as const satisfies Agent;
