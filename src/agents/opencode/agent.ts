import type { Agent } from "../agent.js";
import { opencodeData, opencodeDatabase } from "./places.js";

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
