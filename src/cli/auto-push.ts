/** `remote.auto`. The push is a process of its own, which nothing waits for, so that a slow remote never delays an agent. */
import { mayPushAutomatically } from "../api/paths.js";
import type { Env } from "../config/settings.js";

export async function pushInBackground(env: Env): Promise<void> {
  if (!mayPushAutomatically(env)) return;
  const { spawn } = await import("node:child_process");
  const [, script = ""] = process.argv;
  const child = spawn(process.execPath, [script, "--push", "--auto"], {
    env,
    detached: true,
    stdio: "ignore",
    windowsHide: true,
  });
  await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", reject).unref());
}
