import { resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const geminiFolder: Folder = (env, userHome) => resolve(env.GEMINI_CLI_HOME || userHome, ".gemini");
