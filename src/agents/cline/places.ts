import { join, resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const clineFolder: Folder = (env, userHome) => resolve(env.CLINE_DIR || join(userHome, ".cline"));

export const clineData: Folder = (env, userHome) =>
  resolve(env.CLINE_DATA_DIR || join(clineFolder(env, userHome), "data"));

export const clineSessions: Folder = (env, userHome) =>
  resolve(env.CLINE_SESSION_DATA_DIR || join(clineData(env, userHome), "sessions"));
