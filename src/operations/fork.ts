import { findSession } from "../catalog/find-session.js";
import { checkNameIsFreeNow, takeName } from "../catalog/names.js";
import type { StoreContext } from "../catalog/store-context.js";
import { newId } from "../model/ids.js";
import { checkOptions, count, DRY_RUN, type OptionsOf } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { loadFold } from "../sessions/fold.js";
import { checkForkPoint, writeFork } from "../sessions/fork.js";
import { checkName } from "../sessions/names.js";
import { notesAt, publishWithNotes } from "../sessions/notes/copy.js";
import { extractPackedBlobs } from "../sessions/packed.js";
import { PreviewTranscript } from "../sessions/preview.js";
import { staging } from "../sessions/staged.js";
import { requireTranscript } from "../sessions/transcript.js";
import { keepingBlobs } from "../storage/blobs.js";

export const FORK_OPTIONS = {
  at: count().flag("--at SEQ", "the last record to take; by default all"),
  dryRun: DRY_RUN,
};
export type ForkOptions = OptionsOf<typeof FORK_OPTIONS>;

export async function fork(
  context: StoreContext,
  reference: string,
  newName: string,
  options: ForkOptions,
): Promise<Summary> {
  checkOptions("fork", FORK_OPTIONS, options);
  const { at, dryRun } = options;
  const { home } = context;
  const name = checkName(newName);
  const origin = await findSession(context, reference);
  const scoped = context.within(origin.scope);
  checkNameIsFreeNow(scoped, name);
  const file = requireTranscript(home, origin.id);
  const { title, profile, masked, scope, metadata, revision } = loadFold(home, file).state;
  checkForkPoint(at ?? revision, revision);
  const id = newId(home.now());
  const workdir = origin.workdir ?? undefined;
  const facts = { name, at: at ?? revision, title, masked, profile, scope, metadata, workdir };
  if (dryRun) {
    const preview = new PreviewTranscript(home, id, file.format);
    writeFork(home, file, preview, facts);
    return preview.summary();
  }
  await keepingBlobs(home, () =>
    staging(home, id, file.format, (staged) => {
      writeFork(home, file, staged, facts);
      extractPackedBlobs(home, file);
      staged.seal();
      const notes = new Map([[id, notesAt(home, origin.id, at)]]);
      return takeName(scoped, name, id, () => publishWithNotes(home, notes, () => staged.publish()));
    }),
  );
  return findSession(context, id);
}
