import { statSync } from "node:fs";
import { watch } from "chokidar";
import { messageOf } from "../model/errors.js";
import type { Home } from "./home.js";

/** For file systems that send no events. */
const POLL_MS = 500;

/** File times move in ticks. A file changed within the last one can change again and keep its time. */
const TICK_MS = 50;

/** Equal stamps mean that a file has not changed. Take one before reading the file, never after. */
export function stampOf(path: string, tickMs = TICK_MS): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return "";
  const unsettled = Math.abs(Date.now() - stats.ctimeMs) < tickMs ? `?${Math.random()}` : "";
  return `${stats.size}@${stats.ctimeMs}#${stats.ino}${unsettled}`;
}

/** A database's newest rows are in its write-ahead log. */
export const databaseStamp = (path: string, tickMs = TICK_MS): string =>
  `${stampOf(path, tickMs)} ${stampOf(`${path}-wal`, tickMs)}`;

/** Calls `wake` when any of the files may have changed, until the returned function is called. */
function watchFiles(home: Home, paths: string[], wake: () => void): () => Promise<void> {
  const timer = setInterval(wake, POLL_MS);
  // `raw` is not throttled, and `ready` covers what was written while the watcher started.
  const watcher = watch(paths, { ignoreInitial: true }).on("raw", wake).on("all", wake).on("ready", wake);
  watcher.on("error", (error) => {
    const message = `Cannot watch for changes (${messageOf(error)}). Looking every ${POLL_MS} ms instead.`;
    home.warn({ code: "skipped", message });
  });
  return () => {
    clearInterval(timer);
    return watcher.close();
  };
}

/** Yields at once, and then after each change to the files, until `signal` aborts. */
export async function* watchChanges(home: Home, paths: string[], signal?: AbortSignal): AsyncGenerator<void> {
  let pending = true;
  let resume = () => {};
  const wake = () => {
    pending = true;
    resume();
  };
  const stop = watchFiles(home, paths, wake);
  signal?.addEventListener("abort", wake);
  try {
    while (!signal?.aborted) {
      if (pending) {
        pending = false;
        yield;
      } else {
        await new Promise<void>((resolve) => {
          resume = resolve;
        });
      }
    }
  } finally {
    signal?.removeEventListener("abort", wake);
    await stop();
  }
}
