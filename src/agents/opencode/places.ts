import { join, resolve } from "node:path";
import type { Folder } from "../discovery.js";

export const opencodeSettings: Folder = (env, userHome) =>
  resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), "opencode");

export const opencodeData: Folder = (env, userHome) =>
  resolve(env.XDG_DATA_HOME || join(userHome, ".local", "share"), "opencode");

export const opencodeDatabase: Folder = (env, userHome) =>
  resolve(opencodeData(env, userHome), env.OPENCODE_DB || "opencode.db");
