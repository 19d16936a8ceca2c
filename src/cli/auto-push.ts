/** Implements the `remote.auto` setting. The push is detached, so that a slow remote delays no agent. */

import { closeSync } from "node:fs";
import type { Env } from "../config/settings.js";
import { messageOf, toTurnlogError } from "../model/errors.js";
import { markPushing, recordFailure, reserveFailure } from "../storage/failures.js";
import { removeFile } from "../storage/files.js";
import { mayPushAutomatically, ownPaths } from "../workspaces/own-paths.js";

/**
 * The environment variable that gives the child process the path of the "push in progress" marker file. The
 * child also inherits the lock on that file.
 */
const MARKER_VARIABLE = "TURNLOG_INTERNAL_PUSH_MARKER";

export async function pushInBackground(env: Env): Promise<void> {
  if (!mayPushAutomatically(env)) return;
  const { spawn } = await import("node:child_process");
  const paths = ownPaths(env);
  reserveFailure(paths, "push");
  // Create the marker before spawning, so that a push that is killed while Node starts is still detected. On
  // Windows a child cannot inherit the lock, so the child creates the marker itself.
  const marker = process.platform === "win32" ? undefined : await markPushing(paths);
  const [, script = ""] = process.argv;
  try {
    const child = spawn(process.execPath, [script, "--push", "--auto"], {
      // A hook pushes this machine's store, even if its agent was started with a database's URL.
      env: { ...env, TURNLOG_DATABASE_URL: undefined, [MARKER_VARIABLE]: marker?.path },
      detached: true,
      stdio: ["ignore", "ignore", "ignore", marker?.fd ?? "ignore"],
      windowsHide: true,
    });
    await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", reject).unref());
  } finally {
    if (marker) closeSync(marker.fd);
  }
}

/** Runs `push`, and leaves a record for the next command to report if the push throws or is killed. */
export async function withFailureRecord(env: Env, push: () => Promise<number>): Promise<number> {
  const paths = ownPaths(env);
  reserveFailure(paths, "push");
  const marker = env[MARKER_VARIABLE] ?? (await markPushing(paths))?.path;
  try {
    return await push();
  } catch (error) {
    recordFailure(paths, "push", messageOf(toTurnlogError(error)));
    throw error;
  } finally {
    if (marker) removeFile(marker);
  }
}
