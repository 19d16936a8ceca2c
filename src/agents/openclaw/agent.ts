import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";

/** OpenClaw has no `resume` command here, since it resumes by a key that the transcript lacks. */
export const openclaw = {
  id: "openclaw",
  name: "OpenClaw",
  reader: () => import("./reader.js"),
  history: {
    places: (env, userHome) => [resolve(env.OPENCLAW_STATE_DIR || join(userHome, ".openclaw"), "agents")],
    // Skips trajectories and checkpoints, whose stems contain a dot. Keeps reset and deleted sessions.
    pattern:
      /^[^/]+\/(?:agent\/openclaw-agent\.sqlite|sessions\/[^/.]+\.jsonl(?:\.(?:reset|deleted)\.[^/]+)?)$/,
    folders: /^[^/]+(?:\/agent|\/sessions)?$/,
    usualFolder: /\/\.openclaw\/agents\/|\/agents\/[^/]+\/sessions\/[^/]+$/,
    depth: 2,
  },
} as const satisfies Agent;
