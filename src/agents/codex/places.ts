import { join, resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const codexFolder: Folder = (env, userHome) => resolve(env.CODEX_HOME || join(userHome, ".codex"));
