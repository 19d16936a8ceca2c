import { resolve } from "node:path";
import type { ConfigSources } from "../config/layers.js";
import type { Places } from "../config/places.js";
import type { Env } from "../config/settings.js";
import { configFiles, workspaceLayout } from "../storage/layout.js";

/** Where the settings of the workspace at `root` may be. */
export function configSources(places: Places, root: string, env: Env, cwd: string): ConfigSources {
  const overlay = env.TURNLOG_CONFIG_DIR;
  return {
    user: configFiles(places.config),
    project: [...configFiles(root), ...configFiles(workspaceLayout(root).folder)],
    overlay: overlay ? configFiles(resolve(cwd, overlay)) : [],
    env,
  };
}
