import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";
import { roamingFolder } from "../discovery.js";

export const amp = {
  id: "amp",
  name: "Amp",
  reader: () => import("./reader.js"),
  resume: "amp threads continue",
  history: {
    places(env, userHome, platform = process.platform) {
      const windows = [env.LOCALAPPDATA || join(userHome, "AppData", "Local"), roamingFolder(env, userHome)];
      const folders = [
        env.XDG_DATA_HOME || join(userHome, ".local", "share"),
        ...(platform === "win32" ? windows : []),
      ];
      return folders.map((folder) => resolve(folder, "amp", "threads"));
    },
    pattern: /^T-[^/]+\.json$/,
    depth: 0,
  },
} as const satisfies Agent;
