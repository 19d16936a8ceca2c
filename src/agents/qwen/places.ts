import { join, resolve } from "node:path";
import { expandHome, type Folder } from "../discovery.js";

export const qwenFolder: Folder = (env, userHome) =>
  resolve(expandHome(env.QWEN_HOME, userHome) || join(userHome, ".qwen"));

export const qwenProjects: Folder = (env, userHome) =>
  resolve(expandHome(env.QWEN_RUNTIME_DIR, userHome) || qwenFolder(env, userHome), "projects");
