import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";

export const kimiCode = {
  id: "kimi-code",
  name: "Kimi Code",
  reader: () => import("./reader.js"),
  resume: "kimi --session",
  history: {
    places: (env, userHome) => [resolve(env.KIMI_CODE_HOME || join(userHome, ".kimi-code"), "sessions")],
    pattern: /^[^/]+\/[^/]+\/agents\/[^/]+\/wire\.jsonl$/,
    folders: /^[^/]+(?:\/[^/]+(?:\/agents(?:\/[^/]+)?)?)?$/,
    depth: 4,
  },
} as const satisfies Agent;
