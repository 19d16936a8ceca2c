import { join, resolve } from "node:path";
import type { Env } from "../config/settings.js";

/** Resolves an agent's folder from the environment variables that it honours. Empty counts as unset. */
export type Folder = (env: Env, userHome: string) => string;

/** Where an agent keeps its history. */
export interface Discovery {
  /** Returns the folders or files to search. `platform` defaults to this machine's. */
  places(env: Env, userHome: string, platform?: string): string[];
  /** Matches transcripts by their path relative to the searched folder, with `/` on every platform. */
  pattern: RegExp;
  /** Matches the subfolders worth listing, by the same relative path. Defaults to all. */
  folders?: RegExp;
  /** Matches paths in the agent's default folder, on any machine. Breaks ties between readers of a file. */
  usualFolder?: RegExp;
  /** How many levels of subfolders to search. */
  depth: number;
  /** Returns the name of the file that supersedes the file `name`, should both exist. */
  successor?(name: string): string;
}

export const VS_CODES = ["Code", "Code - Insiders", "VSCodium"];

/** Returns the Windows folder for roaming application data. */
export const roamingFolder = (env: Env, userHome: string): string =>
  resolve(env.APPDATA || join(userHome, "AppData", "Roaming"));

/** Returns the user data folder of VS Code or of an editor built from it. */
export function editorFolder(editor: string, env: Env, userHome: string, platform: string): string {
  if (platform === "win32") return join(roamingFolder(env, userHome), editor, "User");
  if (platform === "darwin") return join(userHome, "Library", "Application Support", editor, "User");
  return resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), editor, "User");
}

/** The home folders of VS Code's servers, which run over SSH, in WSL, in a container or in a codespace. */
export const VS_CODE_SERVERS = [
  ".vscode-server",
  ".vscode-server-insiders",
  ".vscodium-server",
  ".vscode-remote",
];

/** Returns the user data folders of the editors' servers in `names`, and of code-server. */
export const serverFolders = (names: string[], env: Env, userHome: string): string[] => [
  ...names.map((name) => join(userHome, name, "data", "User")),
  resolve(env.XDG_DATA_HOME || join(userHome, ".local", "share"), "code-server", "User"),
];

/** Expands a leading `~` in an environment variable's value. Returns "" if the variable is unset. */
export const expandHome = (path: string | undefined, userHome: string): string =>
  path?.replace(/^~(?=[/\\]|$)/, () => userHome) ?? "";
