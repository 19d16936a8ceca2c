import type { StoreContext } from "../catalog/store-context.js";
import { readableIds } from "../catalog/summaries.js";
import { TurnlogError } from "../model/errors.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import { runningSessions } from "../sessions/session-lock.js";
import { withWriter } from "../sessions/writer.js";
import { updateIndex } from "./search.js";

/** Rebuilds the index and the sidecar files from the transcripts, except a running session's sidecars. */
export async function reindex(context: StoreContext, options: DryRunOption): Promise<{ sessions: number }> {
  checkOptions("reindex", DRY_RUN_ONLY, options);
  const { home, catalog } = context;
  if (options.dryRun) return { sessions: catalog.read(readableIds, { check: "all" }).length };
  const running = await runningSessions(home);
  catalog.discard();
  const ids = catalog.read((db) => readableIds(db));
  for (const [index, id] of ids.entries()) {
    try {
      if (!running.has(id)) await withWriter(home, id, () => {}, { rebuild: true });
    } catch (error) {
      if (!(error instanceof TurnlogError)) throw error;
      home.warn({ code: "skipped", message: error.message });
    }
    context.progress("Reading")(index + 1, ids.length);
  }
  catalog.discard();
  updateIndex(context);
  return { sessions: ids.length };
}
