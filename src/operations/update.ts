import { findSession } from "../catalog/find-session.js";
import type { StoreContext } from "../catalog/store-context.js";
import { mergedMetadata } from "../model/metadata.js";
import type { DryRunOption } from "../model/options.js";
import { checkOptions, DRY_RUN_ONLY } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import {
  type FactWriter,
  factsFrom,
  SESSION_CHANGES,
  type SessionChanges,
  writeFacts,
} from "../sessions/facts.js";
import { checkWritable } from "../sessions/preview.js";
import { withWriter } from "../sessions/writer.js";

/** Changes a session through this store's open `Session` on it, or else by briefly opening a writer. */
export async function changeSession(
  context: StoreContext,
  reference: string,
  change: (writer: FactWriter, session: Summary) => unknown,
): Promise<Summary> {
  const session = await findSession(context, reference);
  const open = context.sessions.get(session.id);
  await (open?.isOpen
    ? open.withFacts((writer) => change(writer, session))
    : withWriter(context.home, session.id, (writer) =>
        change({ state: writer.fold.state, append: (drafts) => writer.append(drafts) }, session),
      ));
  return findSession(context, session.id);
}

/** The dry run of `changeSession`: the session's summary as it would be with `changes`. */
export async function previewChange(
  context: StoreContext,
  session: Summary,
  changes: Partial<Summary>,
): Promise<Summary> {
  await checkWritable(context.home, session.id);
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
  const session = await findSession(context, reference);
  const { title = session.title, profile = session.profile, metadata } = changes;
  return previewChange(context, session, {
    title,
    profile,
    metadata: mergedMetadata(session.metadata, metadata ?? {}),
  });
}
