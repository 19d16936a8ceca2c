/** Shared code of the commands that change a history: `--compact`, `--drop`, `--pin` and their opposites. */
import type { Store } from "../api/store.js";
import { badUsage, DRY_RUN, type DRY_RUN_ONLY, SESSION } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import type { Invocation } from "./command.js";
import { safeJson } from "./safe-text.js";

/** The options of a command that takes its session from `--session`, and not from its operand. */
export const IN_SESSION = { session: SESSION, dryRun: DRY_RUN };

/** Runs `change` and prints its outcome: the result as JSON, or the sentence for a real or a dry run. */
export async function changeHistory(
  { options, out, store: open }: Invocation<typeof DRY_RUN_ONLY>,
  reference: string | undefined,
  change: (store: Store, session: Summary) => Promise<[result: object, done: string, would: string]>,
): Promise<void> {
  if (reference === undefined) throw badUsage("This command needs --session S, or --continue.");
  const store = await open();
  const session = await store.inspect(reference);
  const { dryRun } = options;
  const [value, done, would] = await change(store, session);
  const result = { sessionId: session.id, ...value, dryRun };
  // A compaction's handoff (its summary) is meant for a model, so it is printed without masking.
  if (out.json && "handoff" in value)
    out.writeExact(`${safeJson({ ...out.masked(result), handoff: value.handoff })}\n`);
  else out.result(result, dryRun ? would : done);
  if (session.source !== "turnlog")
    out.note(`This changes only what turnlog projects. ${session.source}'s own history is not changed.`);
}
