import { statSync } from "node:fs";
import { watch } from "chokidar";
import { messageOf } from "../model/errors.js";
import type { Home } from "./home.js";

/** The polling interval, for file systems that send no change events. */
const POLL_MS = 500;

/** The resolution of file times. A file changed this recently can change again and keep the same time. */
const TICK_MS = 50;

/** Returns a string that differs whenever the file has changed. Call this before reading the file. */
export function stampOf(path: string, tickMs = TICK_MS): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return "";
  const unsettled = Math.abs(Date.now() - stats.ctimeMs) < tickMs ? `?${Math.random()}` : "";
  return `${stats.size}@${stats.ctimeMs}#${stats.ino}${unsettled}`;
}

/** Like `stampOf`, for an SQLite database, whose newest rows are in its write-ahead log. */
export const databaseStamp = (path: string, tickMs = TICK_MS): string =>
  `${stampOf(path, tickMs)} ${stampOf(`${path}-wal`, tickMs)}`;

/** Calls `wake` when any of the files may have changed, until the returned function is called. */
function watchFiles(home: Home, paths: string[], wake: () => void): () => Promise<void> {
  const timer = setInterval(wake, POLL_MS);
  // `raw` events are not throttled, and `ready` covers writes made while the watcher was starting.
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

/** Yields at once, and then whenever the files may have changed, until `signal` aborts. */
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
