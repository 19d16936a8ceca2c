import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";
import type { Folder } from "../discovery.js";

export const clineData: Folder = (env, userHome) =>
  resolve(env.CLINE_DATA_DIR || join(env.CLINE_DIR || join(userHome, ".cline"), "data"));

export const cline = {
  id: "cline",
  name: "Cline",
  reader: () => import("./reader.js"),
  resume: "cline --id",
  history: {
    places: (env, userHome) => [
      resolve(env.CLINE_SESSION_DATA_DIR || join(clineData(env, userHome), "sessions")),
    ],
    pattern: /\.messages\.json$/,
    depth: 1,
  },
} as const satisfies Agent;
