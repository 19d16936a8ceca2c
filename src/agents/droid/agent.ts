import { join } from "node:path";
import type { Agent } from "../agent.js";

export const droid = {
  id: "droid",
  name: "Factory Droid",
  reader: () => import("./reader.js"),
  resume: "droid --resume",
  history: {
    places: (_, userHome) => [join(userHome, ".factory", "sessions")],
    pattern: /\.jsonl$/,
    usualFolder: /\/\.factory\/sessions\//,
    depth: 1,
  },
} as const satisfies Agent;
