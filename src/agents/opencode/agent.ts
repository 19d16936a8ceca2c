import { join, resolve } from "node:path";
import type { Agent, Folder } from "../agent.js";

export const opencodeSettings: Folder = (env, userHome) =>
  resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), "opencode");

const opencodeData: Folder = (env, userHome) =>
  resolve(env.XDG_DATA_HOME || join(userHome, ".local", "share"), "opencode");

export const opencodeDatabase: Folder = (env, userHome) =>
  resolve(opencodeData(env, userHome), env.OPENCODE_DB || "opencode.db");

export const opencode = {
  id: "opencode",
  name: "opencode",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "opencode --session",
  mcpClient: "opencode",
  history: {
    places(env, userHome) {
      const folder = opencodeData(env, userHome);
      return env.OPENCODE_DB ? [opencodeDatabase(env, userHome), folder] : [folder];
    },
    pattern: /^opencode(?:-[\w.-]+)?\.db$/,
    depth: 0,
  },
} as const satisfies Agent;
