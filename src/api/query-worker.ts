/** The worker of a `QueryThread`. It opens the index as a separate process would, and exits on `null`. */

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { StoreContext } from "../catalog/store-context.js";
import type { Places } from "../config/places.js";
import { TurnlogError, withTurnlogErrors } from "../model/errors.js";
import { ON_DISK } from "../operations/file-storage/storage.js";
import type { StoreOptions } from "../workspaces/environment.js";
import { type QueryRequest, type Reply, runQuery } from "./queries.js";

function serve(port: MessagePort, { options, places }: { options: StoreOptions; places: Places }): void {
  const send = (reply: Reply) => port.postMessage(reply);
  const store = new StoreContext(
    {
      ...options,
      // The main thread has read the same settings, and has already reported any `config` warnings.
      onWarning: (warning) => warning.code === "config" || send({ warning }),
      onProgress: (progress) => send({ progress }),
    },
    ON_DISK,
  );
  // Use the main thread's paths: an explicit `home` option would also move the user's settings folder.
  Object.assign(store.places, places);
  send({ started: true });
  port.on("message", async (question: QueryRequest | null) => {
    if (question === null) {
      store.catalog.close();
      return port.close();
    }
    const { id, name, scope, args } = question;
    const context = store.within(scope);
    context.catalog.beginOperation();
    try {
      send({ id, value: await withTurnlogErrors(() => runQuery(context, name, args)) });
    } catch (error) {
      if (!(error instanceof TurnlogError)) return send({ id, error });
      send({ id, refusal: { code: error.code, message: error.message, hint: error.hint } });
    }
  });
}

if (parentPort) serve(parentPort, workerData);
