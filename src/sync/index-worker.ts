/** The other thread of `indexingAside`. It indexes the sessions that have appeared, until it is told to finish. */
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { Catalog } from "../catalog/catalog.js";
import { refreshText } from "../catalog/text-index.js";
import type { Home } from "../storage/home.js";
import { layout } from "../storage/layout.js";

const PAUSE_MS = 100;

async function keepUp({ root, finishing }: { root: string; finishing: Int32Array }): Promise<void> {
  const home: Home = {
    paths: layout(root),
    flush: false,
    now: () => new Date(),
    warn: (warning) => parentPort?.postMessage({ warning }),
  };
  const catalog = new Catalog(home);
  const onProgress = (done: number, total: number) => parentPort?.postMessage({ done, total });
  for (let last = false; !last; ) {
    last = Atomics.load(finishing, 0) === 1;
    catalog.read((db) => refreshText(home, db, onProgress));
    if (!last) await sleep(PAUSE_MS);
  }
  catalog.close();
}

keepUp(workerData);
