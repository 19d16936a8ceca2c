/** How an agent says where its files are. */

import { join, resolve } from "node:path";
import type { Env } from "../config/settings.js";

/** A folder of the agent's, by the variables that it honours itself. An empty variable is an unset one. */
export type Folder = (env: Env, userHome: string) => string;

/** Where an agent keeps its history. */
export interface Discovery {
  /** Folders to look through, or files. `platform` is this machine's unless given. */
  places(env: Env, userHome: string, platform?: string): string[];
  /** Which of the files there are transcripts, by their path below the place, with `/` on every platform. */
  pattern: RegExp;
  /** Which of the folders there are worth listing, by the same path. All of them unless given. */
  folders?: RegExp;
  /** What a path in its usual folder has in it, also in a copy from another machine. It settles whose a file is. */
  usualFolder?: RegExp;
  /** How many folders down they may be. */
  depth: number;
  /** The name of the file that, if it exists, has taken over from this one. */
  successor?(name: string): string;
}

export const VS_CODES = ["Code", "Code - Insiders", "VSCodium"];

/** Where Windows has programs keep the data that follows a user about. */
export const roamingFolder = (env: Env, userHome: string): string =>
  resolve(env.APPDATA || join(userHome, "AppData", "Roaming"));

/** Where VS Code, and the editors that are built from it, keep a user's state. */
export function editorFolder(editor: string, env: Env, userHome: string, platform: string): string {
  if (platform === "win32") return join(roamingFolder(env, userHome), editor, "User");
  if (platform === "darwin") return join(userHome, "Library", "Application Support", editor, "User");
  return resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), editor, "User");
}

/** A variable's value, as the agents that expand a leading `~` read it. Empty if it is not set. */
export const expandHome = (path: string | undefined, userHome: string): string =>
  path?.replace(/^~(?=[/\\]|$)/, () => userHome) ?? "";
