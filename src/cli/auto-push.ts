/** `remote.auto`. The push is a process of its own, which nothing waits for, so that a slow remote never delays an agent. */
import { closeSync, rmSync } from "node:fs";
import type { Env } from "../config/settings.js";
import { explained, messageOf } from "../model/errors.js";
import { markPushing, recordFailure, reserveFailure } from "../storage/failures.js";
import { mayPushAutomatically, ownPaths } from "../workspaces/own-paths.js";

/** Tells the push which marker it has inherited the lock of. */
const MARKER_VARIABLE = "TURNLOG_INTERNAL_PUSH_MARKER";

export async function pushInBackground(env: Env): Promise<void> {
  if (!mayPushAutomatically(env)) return;
  const { spawn } = await import("node:child_process");
  const paths = ownPaths(env);
  reserveFailure(paths, "push");
  // Marked here, so that a push which is killed while Node starts is noticed too. Windows hands no lock down.
  const marker = process.platform === "win32" ? undefined : await markPushing(paths);
  const [, script = ""] = process.argv;
  try {
    const child = spawn(process.execPath, [script, "--push", "--auto"], {
      env: { ...env, [MARKER_VARIABLE]: marker?.path },
      detached: true,
      stdio: ["ignore", "ignore", "ignore", marker?.fd ?? "ignore"],
      windowsHide: true,
    });
    await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", reject).unref());
  } finally {
    if (marker) closeSync(marker.fd);
  }
}

/** Runs `--push --auto`, so that the next command hears of it if it throws or is killed. */
export async function watchingPush(env: Env, push: () => Promise<number>): Promise<number> {
  const paths = ownPaths(env);
  reserveFailure(paths, "push");
  const marker = env[MARKER_VARIABLE] ?? (await markPushing(paths))?.path;
  try {
    return await push();
  } catch (error) {
    recordFailure(paths, "push", messageOf(explained(error)));
    throw error;
  } finally {
    if (marker) rmSync(marker, { force: true });
  }
}
