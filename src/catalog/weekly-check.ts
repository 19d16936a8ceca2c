/**
 * Starts the weekly check of the index. SQLite has no checksums, so damage can silently change results. The
 * check takes as long as building the index, so it runs in its own process, which a sync does not wait for.
 */
import type { ChildProcess } from "node:child_process";
import { closeSync, existsSync, futimesSync, statSync } from "node:fs";
import { errno, messageOf } from "../model/errors.js";
import { openCreating } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workerEntry } from "../storage/packages.js";

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
/** A check that died is retried after this long, rather than by every sync. */
const RETRY_MS = 6 * 60 * 60 * 1000;

/** Each store's running check, unless it is detached. It must be stopped when the store closes. */
const running = new WeakMap<Home, { child: ChildProcess; stop(): void }>();

/** Makes the next check due after `ms`. */
export function postponeCheck(home: Home, ms = WEEK_MS): void {
  const time = new Date(home.now().getTime() + ms - WEEK_MS);
  try {
    if (!existsSync(home.paths.root)) return;
    const fd = openCreating(home.paths.indexChecked, "a");
    try {
      futimesSync(fd, time, time);
    } finally {
      closeSync(fd);
    }
  } catch (error) {
    // Ignore system errors: in an unwritable store, the index could not be rebuilt anyway.
    if (errno(error) === undefined) throw error;
  }
}

function isDue(home: Home): boolean {
  const checked = statSync(home.paths.indexChecked, { throwIfNoEntry: false })?.mtimeMs;
  if (checked === undefined && existsSync(home.paths.index)) postponeCheck(home);
  // A time far in the future was left by a wrong clock.
  return checked !== undefined && Math.abs(home.now().getTime() - checked) >= WEEK_MS;
}

/**
 * Starts the check if it is due. Unless `detached`, the check is killed when the store closes or this process
 * exits, and is then due again at once.
 */
export async function checkIndexIfDue(home: Home, { detached }: { detached: boolean }): Promise<void> {
  const entry = !running.has(home) && isDue(home) && workerEntry(import.meta.url, "weekly-check-process");
  if (!entry) return;
  postponeCheck(home, RETRY_MS);
  if (isDue(home)) return;
  const warn = (error: unknown) =>
    home.warn({
      code: "index",
      message: `Could not start the weekly check of the index: ${messageOf(error)}`,
    });
  const { spawn } = await import("node:child_process");
  let child: ChildProcess;
  try {
    child = spawn(process.execPath, [entry, home.paths.root], {
      // The host's NODE_OPTIONS are left out, and in Electron `execPath` must be told to act as Node.
      env: { ...process.env, NODE_OPTIONS: undefined, ELECTRON_RUN_AS_NODE: "1" },
      detached,
      stdio: "ignore",
      windowsHide: true,
    });
  } catch (error) {
    return warn(error);
  }
  child.on("error", warn).unref();
  if (detached || child.pid === undefined) return;
  const stop = () => {
    if (child.kill("SIGKILL")) postponeCheck(home, 0);
  };
  running.set(home, { child, stop });
  process.once("exit", stop);
  child.once("exit", () => {
    running.delete(home);
    process.off("exit", stop);
  });
}

/** Stops the check that this store started, if any, and resolves once its process has exited. */
export async function stopIndexCheck(home: Home): Promise<void> {
  const check = running.get(home);
  if (!check) return;
  check.child.ref();
  const ended = new Promise((resolve) => check.child.once("exit", resolve));
  check.stop();
  await ended;
}
