/** Where this agent keeps its settings and its sessions. */
import { join, resolve } from "node:path";
import type { Env } from "../../config/settings.js";
import { expandHome, type Folder } from "../discovery.js";

export const piFolder: Folder = (env, userHome) =>
  resolve(expandHome(env.PI_CODING_AGENT_DIR, userHome) || join(userHome, ".pi", "agent"));

/** The one folder that holds every project's sessions, if the user has named one. */
export const chosenSessionFolder = (env: Env, userHome: string): string | undefined =>
  env.PI_CODING_AGENT_SESSION_DIR
    ? resolve(expandHome(env.PI_CODING_AGENT_SESSION_DIR, userHome))
    : undefined;

/** A session's file is named for its time and id. Extensions keep its subagents below a folder of the same name. */
export const SESSION_NAME = /^\d{4}-\d\d-\d\dT[\d-]+Z_(.+)$/;
