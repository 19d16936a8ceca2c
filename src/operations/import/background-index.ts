/**
 * Indexing costs about as much as importing, so a large sync does both at once. The second thread is to
 * the index what any other process would be. The caller still brings the index up to date afterwards,
 * which does whatever the thread has left undone.
 */
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { messageOf, type Warning } from "../../model/errors.js";
import type { Home } from "../../storage/home.js";
import { workerEntry } from "../../storage/packages.js";

/** `work` names each session that it has written. Progress is told once it has ended. */
export async function indexInBackground<T>(
  home: Home,
  onProgress: (done: number, total: number) => void,
  work: (written?: (id: string) => void) => Promise<T>,
): Promise<T> {
  const path = availableParallelism() > 1 ? workerEntry(import.meta.url, "index-worker") : undefined;
  if (!path) return work();
  let total = 0;
  let working = true;
  const worker = new Worker(path, { workerData: home.paths.root, execArgv: [] });
  worker.on("message", (news: { warning: Warning } | { done: number }) => {
    if ("warning" in news) home.warn(news.warning);
    else if (!working) onProgress(news.done, total);
  });
  worker.on("error", (error) => {
    home.warn({
      code: "index",
      message: `Could not index while importing (${messageOf(error)}). It is done afterwards.`,
    });
  });
  const ended = new Promise((resolve) => worker.on("exit", resolve));
  try {
    return await work((id) => {
      total++;
      worker.postMessage(id);
    });
  } finally {
    working = false;
    worker.postMessage(null);
    await ended;
  }
}
