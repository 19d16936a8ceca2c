import { join, resolve } from "node:path";
import type { Agent, Folder } from "../agent.js";

export const piFolder: Folder = (env, userHome) =>
  resolve(env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, () => userHome) || join(userHome, ".pi", "agent"));

export const pi = {
  id: "pi",
  name: "pi",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "pi --session",
  history: {
    places: (env, userHome) => [join(piFolder(env, userHome), "sessions")],
    pattern: /\.jsonl$/,
    usualFolder: /\/\.pi\/agent\//,
    depth: 1,
  },
} as const satisfies Agent;
