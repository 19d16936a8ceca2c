/** Locates the store and the user's config folder on each platform. */
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import type { Env } from "./settings.js";

export interface Places {
  store: string;
  /** The folder of the user's `turnlog.json`. */
  config: string;
  userHome: string;
}

export function places(env: Env, platform: NodeJS.Platform, home?: string): Places {
  const userHome = (platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
  const chosen = home || env.TURNLOG_HOME;
  if (chosen) return { store: resolve(chosen), config: resolve(chosen), userHome };

  const under = (base: string | undefined, ...usual: string[]) =>
    join(base && isAbsolute(base) ? base : join(userHome, ...usual), "turnlog");
  if (platform === "win32") {
    const store = under(env.LOCALAPPDATA, "AppData", "Local");
    return { store, config: under(env.APPDATA, "AppData", "Roaming"), userHome };
  }
  const mac = platform === "darwin" ? ["Library", "Application Support"] : undefined;
  return {
    store: under(env.XDG_DATA_HOME, ...(mac ?? [".local", "share"])),
    config: under(env.XDG_CONFIG_HOME, ...(mac ?? [".config"])),
    userHome,
  };
}
