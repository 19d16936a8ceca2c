/** Locates a store's files without reading any settings, so it works even with a broken config file. */

import { mayBeTurnedOn } from "../config/layers.js";
import { places } from "../config/places.js";
import type { Env } from "../config/settings.js";
import { sessionsFolder } from "../sessions/files.js";
import { type Layout, layout } from "../storage/layout.js";
import { Environment } from "./environment.js";

/** The paths in a store that the command and the integrations use directly. */
export type OwnPaths = Pick<Layout, "root" | "staging" | "runtime" | "runtimeLock" | "logs" | "diagnostics">;

export const ownPaths = (env: Env, home?: string): OwnPaths =>
  layout(places(env, process.platform, home).store);

export const mayPushAutomatically = (env: Env): boolean =>
  mayBeTurnedOn(new Environment({ env }).configSources(), "auto");

export const mayRecall = (env: Env): boolean =>
  mayBeTurnedOn(new Environment({ env }).configSources(), "recall");

export function describePaths(env: Env) {
  const environment = new Environment({ env });
  const { root, blobs, index, diagnostics } = environment.home.paths;
  const sessions = sessionsFolder(environment.home);
  return {
    places: { home: root, sessions, blobs, index, log: diagnostics, workspace: environment.rootOf() },
    sources: environment.configSources(),
  };
}
