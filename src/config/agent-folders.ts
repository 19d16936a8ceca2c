/** Where each agent keeps its files, by the variables that it honours itself. An empty variable is an unset one. */
import { join, resolve } from "node:path";
import type { Env } from "./settings.js";

type Place = (env: Env, userHome: string) => string;

export const claudeFolder: Place = (env, userHome) =>
  resolve(env.CLAUDE_CONFIG_DIR || join(userHome, ".claude"));

export const codexFolder: Place = (env, userHome) => resolve(env.CODEX_HOME || join(userHome, ".codex"));

export const geminiFolder: Place = (env, userHome) => resolve(env.GEMINI_CLI_HOME || userHome, ".gemini");

export const piFolder: Place = (env, userHome) =>
  resolve(env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/|$)/, () => userHome) || join(userHome, ".pi", "agent"));

export const opencodeSettings: Place = (env, userHome) =>
  resolve(env.XDG_CONFIG_HOME || join(userHome, ".config"), "opencode");

export const opencodeData: Place = (env, userHome) =>
  resolve(env.XDG_DATA_HOME || join(userHome, ".local", "share"), "opencode");
