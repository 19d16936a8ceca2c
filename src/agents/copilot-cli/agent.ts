import { join, resolve } from "node:path";
import type { Agent, Folder } from "../agent.js";

export const copilotFolder: Folder = (env, userHome) =>
  resolve(env.COPILOT_HOME || join(userHome, ".copilot"));

export const copilotSessions: Folder = (env, userHome) => join(copilotFolder(env, userHome), "session-state");

export const copilotCli = {
  id: "copilot-cli",
  name: "Copilot CLI",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "copilot --resume",
  history: {
    places: (env, userHome) => [copilotSessions(env, userHome)],
    pattern: /^[^/]+(?:\/events)?\.jsonl$/,
    usualFolder: /\/\.copilot\/session-state\//,
    depth: 1,
  },
} as const satisfies Agent;
