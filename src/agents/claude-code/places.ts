import { join, resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const claudeFolder: Folder = (env, userHome) =>
  resolve(env.CLAUDE_CONFIG_DIR || join(userHome, ".claude"));
