import { watch } from "chokidar";
import { messageOf } from "../model/errors.js";
import type { Home } from "./home.js";

/** For file systems that send no events. */
const POLL_MS = 500;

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
export async function* changes(home: Home, paths: string[], signal?: AbortSignal): AsyncGenerator<void> {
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
