import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";
import { roamingFolder } from "../discovery.js";

export const goose = {
  id: "goose",
  name: "Goose",
  reader: () => import("./reader.js"),
  resume: "goose session --resume --session-id",
  history: {
    places(env, userHome, platform = process.platform) {
      if (env.GOOSE_PATH_ROOT) return [resolve(env.GOOSE_PATH_ROOT, "data", "sessions")];
      if (platform === "win32")
        return [join(roamingFolder(env, userHome), "Block", "goose", "data", "sessions")];
      return [resolve(env.XDG_DATA_HOME || join(userHome, ".local", "share"), "goose", "sessions")];
    },
    pattern: /^sessions\.db$|\.jsonl$/,
    depth: 0,
  },
} as const satisfies Agent;
