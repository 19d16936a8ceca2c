import { join, resolve } from "node:path";
import type { Env } from "../../config/settings.js";
import { expandHome, type Folder } from "../discovery.js";

export const piFolder: Folder = (env, userHome) =>
  resolve(expandHome(env.PI_CODING_AGENT_DIR, userHome) || join(userHome, ".pi", "agent"));

/** Returns the single folder for all projects' sessions, if the user has configured one. */
export const chosenSessionFolder = (env: Env, userHome: string): string | undefined =>
  env.PI_CODING_AGENT_SESSION_DIR
    ? resolve(expandHome(env.PI_CODING_AGENT_SESSION_DIR, userHome))
    : undefined;

/** Matches a session's file stem, `<time>_<id>`. pi's extensions put subagents in a folder of that name. */
export const SESSION_NAME = /^\d{4}-\d\d-\d\dT[\d-]+Z_(.+)$/;
