import { join } from "node:path";
import type { Agent } from "../agent.js";
import { kimiFolder } from "./places.js";

export const kimiCode = {
  id: "kimi-code",
  name: "Kimi Code",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  resume: "kimi --session",
  history: {
    places: (env, userHome) => [join(kimiFolder(env, userHome), "sessions")],
    pattern: /^[^/]+\/[^/]+\/agents\/[^/]+\/wire\.jsonl$/,
    folders: /^[^/]+(?:\/[^/]+(?:\/agents(?:\/[^/]+)?)?)?$/,
    depth: 4,
  },
} as const satisfies Agent;
