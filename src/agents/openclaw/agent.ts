import { join, resolve } from "node:path";
import type { Agent } from "../agent.js";

/** Skips trajectories and checkpoints, whose stems contain a dot. Keeps reset and deleted sessions. */
const SESSION = /[^/.]+\.jsonl(?:\.(?:reset|deleted)\.[^/]+)?/.source;
/** The move to SQLite parks every transcript in this folder, including those that it did not import. */
const ARCHIVE = "session-sqlite-import-archive";
const PARKED = /(?![^/]*\.(?:trajectory|checkpoint|acp-stream)\.)[^/]+\.jsonl\.imported-[\d.]+/.source;

/** OpenClaw has no `resume` command here, since it resumes by a key that the transcript lacks. */
export const openclaw = {
  id: "openclaw",
  name: "OpenClaw",
  reader: () => import("./reader.js"),
  history: {
    places: (env, userHome) => [resolve(env.OPENCLAW_STATE_DIR || join(userHome, ".openclaw"), "agents")],
    pattern: new RegExp(`^[^/]+/(?:agent/openclaw-agent\\.sqlite|sessions/${SESSION}|${ARCHIVE}/${PARKED})$`),
    folders: new RegExp(`^[^/]+(?:/agent|/sessions|/${ARCHIVE})?$`),
    usualFolder: new RegExp(`/\\.openclaw/agents/|/agents/[^/]+/(?:sessions|${ARCHIVE})/[^/]+$`),
    depth: 2,
  },
} as const satisfies Agent;
