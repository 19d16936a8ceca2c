import { join, resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const kimiFolder: Folder = (env, userHome) =>
  resolve(env.KIMI_CODE_HOME || join(userHome, ".kimi-code"));
