import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";

/** It resumes a session by a key that the transcript does not have, so there is no command for that. */
export const openclaw = {
  id: "openclaw",
  name: "OpenClaw",
  reader: () => import("./reader.js"),
  history: {
    places: (env, userHome) => [resolve(env.OPENCLAW_STATE_DIR || join(userHome, ".openclaw"), "agents")],
    // Trajectories and checkpoints have a further dot before `.jsonl`. Reset and deleted sessions have one after it.
    pattern:
      /^[^/]+\/(?:agent\/openclaw-agent\.sqlite|sessions\/[^/.]+\.jsonl(?:\.(?:reset|deleted)\.[^/]+)?)$/,
    folders: /^[^/]+(?:\/agent|\/sessions)?$/,
    usualFolder: /\/\.openclaw\/agents\/|\/agents\/[^/]+\/sessions\/[^/]+$/,
    depth: 2,
  },
} as const satisfies Agent;
