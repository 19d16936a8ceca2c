import { join, resolve } from "node:path";
import type { Env } from "../../config/settings.js";
import type { Agent, Folder } from "../agent.js";
import { expandHome } from "../agent.js";

export const piFolder: Folder = (env, userHome) =>
  resolve(expandHome(env.PI_CODING_AGENT_DIR, userHome) || join(userHome, ".pi", "agent"));

/** The one folder that holds every project's sessions, if the user has named one. */
export const chosenSessionFolder = (env: Env, userHome: string): string | undefined =>
  env.PI_CODING_AGENT_SESSION_DIR
    ? resolve(expandHome(env.PI_CODING_AGENT_SESSION_DIR, userHome))
    : undefined;

/** A session's file is named for its time and id. Extensions keep its subagents below a folder of the same name. */
export const SESSION_NAME = /^\d{4}-\d\d-\d\dT[\d-]+Z_(.+)$/;

export const pi = {
  id: "pi",
  name: "pi",
  reader: () => import("./reader.js"),
  hooks: () => import("./hooks.js"),
  writer: () => import("./writer.js"),
  resume: "pi --session",
  history: {
    places: (env, userHome) =>
      [chosenSessionFolder(env, userHome) ?? [], join(piFolder(env, userHome), "sessions")].flat(),
    // Further down, extensions also keep logs that are no sessions.
    pattern:
      /^(?:(?![^/]*Z_|subagent-artifacts\/)[^/]+\/)?[^/]+\.jsonl$|\/(?:session|\d{4}-[^/]+Z_[^/]+)\.jsonl$/,
    usualFolder: /\/\.pi\/agent\//,
    depth: 8,
  },
} as const satisfies Agent;
