import { join, resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const copilotFolder: Folder = (env, userHome) =>
  resolve(env.COPILOT_HOME || join(userHome, ".copilot"));

export const copilotSessions: Folder = (env, userHome) => join(copilotFolder(env, userHome), "session-state");
