import type { StoreContext } from "../catalog/store-context.js";
import type { JsonObject } from "../model/json.js";
import type { DryRunOption } from "../model/options.js";
import { checkOptions, DRY_RUN_ONLY } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import {
  type FactWriter,
  factsFrom,
  factWriter,
  SESSION_CHANGES,
  type SessionChanges,
  writeFacts,
} from "../sessions/facts.js";

/** Changes a session through this store's open `Session` on it, or else by briefly opening a writer. */
export async function changeSession(
  context: StoreContext,
  reference: string,
  change: (writer: FactWriter, session: Summary) => unknown,
): Promise<Summary> {
  const session = await context.storage.find(reference);
  const open = context.sessions.get(session.id);
  if (open?.isOpen) await open.withFacts((writer) => change(writer, session));
  else {
    const transcript = await context.storage.open(session.id);
    try {
      await transcript.call(() => change(factWriter(transcript), session));
    } finally {
      await transcript.close();
    }
  }
  return context.storage.find(session.id);
}

/** The dry run of `changeSession`: the session's summary as it would be with `changes`. */
export async function previewChange(
  context: StoreContext,
  session: Summary,
  changes: Partial<Summary>,
): Promise<Summary> {
  await context.storage.checkWritable(session.id);
  return { ...session, ...changes };
}

export async function update(
  context: StoreContext,
  reference: string,
  changes: SessionChanges,
  options: DryRunOption,
): Promise<Summary> {
  checkOptions("update", SESSION_CHANGES, changes);
  checkOptions("update", DRY_RUN_ONLY, options);
  if (!options.dryRun)
    return changeSession(context, reference, (writer) =>
      writeFacts(writer, factsFrom(changes, writer.state)),
    );
  const session = await context.storage.find(reference);
  const {
    title = session.title,
    profile = session.profile,
    metadata = session.metadata,
  } = factsFrom(changes, { metadata: session.metadata as JsonObject });
  return previewChange(context, session, { title, profile, metadata });
}
