/** The worker thread of `indexInBackground`. Indexes the sessions it is sent, until it gets `null`. */
import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from "node:worker_threads";
import { Catalog } from "../../catalog/catalog.js";
import { refreshSessions } from "../../catalog/refresh.js";
import { indexText, shrinkFile } from "../../catalog/text/text-index.js";
import type { Home } from "../../storage/home.js";
import { layout } from "../../storage/layout.js";

/** Each round of indexing has a fixed cost, so a short round waits for more sessions to queue. */
const SHORTEST_ROUND_MS = 500;
const SESSIONS_A_ROUND = 500;

async function indexUntilDone(port: MessagePort, root: string): Promise<void> {
  const home: Home = {
    paths: layout(root),
    flush: false,
    now: () => new Date(),
    warn: (warning) => port.postMessage({ warning }),
  };
  const catalog = new Catalog(home);
  let done = 0;
  let finished = false;
  while (!finished) {
    const ids: string[] = [];
    const next = Date.now() + SHORTEST_ROUND_MS;
    while (ids.length < SESSIONS_A_ROUND && !finished) {
      const sent = receiveMessageOnPort(port);
      if (!sent) break;
      if (sent.message === null) finished = true;
      else ids.push(sent.message);
    }
    const onProgress = (more: number) => port.postMessage({ done: done + more });
    if (ids.length > 0) {
      catalog.prepare((db) => {
        refreshSessions(home, db, ids);
        indexText(home, db, ids, onProgress);
      });
    }
    done += ids.length;
    if (ids.length < SESSIONS_A_ROUND && !finished) await sleep(Math.max(0, next - Date.now()));
  }
  catalog.prepare(shrinkFile);
  catalog.close();
}

if (parentPort) indexUntilDone(parentPort, workerData);
