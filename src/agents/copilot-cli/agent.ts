import type { Agent } from "../agent.js";
import { copilotSessions } from "./places.js";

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
