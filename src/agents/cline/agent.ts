import type { Agent } from "../agent.js";
import { clineSessions } from "./places.js";

export const cline = {
  id: "cline",
  name: "Cline",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  resume: "cline --id",
  history: {
    places: (env, userHome) => [clineSessions(env, userHome)],
    pattern: /\.messages\.json$/,
    depth: 1,
  },
} as const satisfies Agent;
