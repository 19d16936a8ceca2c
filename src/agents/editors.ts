/** Where VS Code, and the editors that are built from it, keep a user's state. */
import { join, resolve } from "node:path";
import type { Env } from "../config/settings.js";

export const VS_CODES = ["Code", "Code - Insiders", "VSCodium"];

/** Where Windows has programs keep the data that follows a user about. */
export const roamingFolder = (env: Env, userHome: string): string =>
  resolve(env.APPDATA || join(userHome, "AppData", "Roaming"));

export function editorFolder(editor: string, env: Env, userHome: string, platform: string): string {
  if (platform === "win32") return join(roamingFolder(env, userHome), editor, "User");
  if (platform === "darwin") return join(userHome, "Library", "Application Support", editor, "User");
  return resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), editor, "User");
}
