/** What the commands that change a session's history share: `--compact`, `--drop`, `--pin` and their opposites. */
import type { Store } from "../api/store.js";
import { badUsage, DRY_RUN, type DRY_RUN_ONLY, SESSION } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import type { Invocation } from "./command.js";
import { safeJson } from "./safe-text.js";

/** For a command whose operand is not the session. */
export const IN_SESSION = { session: SESSION, dryRun: DRY_RUN };

/** `change` returns its result, the sentence for a real run, and the sentence for a dry one. */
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
  // A compaction's handoff is what the model is given, so it is not masked.
  if (out.json && "handoff" in value)
    out.writeExact(`${safeJson({ ...out.masked(result), handoff: value.handoff })}\n`);
  else out.result(result, dryRun ? would : done);
  if (session.source !== "turnlog")
    out.note(`This changes only what turnlog projects. ${session.source}'s own history is not changed.`);
}
