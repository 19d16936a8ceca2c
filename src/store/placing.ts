/** Giving imported sessions their ids and names in the store. Call these inside `keepingBlobs`. */
import { checkSameHistory, restoreRecords, storeBundledBlobs } from "../bundles/import.js";
import type { Bundle } from "../bundles/verify.js";
import { checkNameIsFree } from "../catalog/resolve.js";
import type { StoreContext } from "../catalog/store-context.js";
import { invalidateText } from "../catalog/text-index.js";
import { newId } from "../model/ids.js";
import type { Format, Header } from "../model/records.js";
import { lockNames, lockSession } from "../sessions/session-lock.js";
import { StagedTranscript } from "../sessions/staged.js";
import { findTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { holding } from "../storage/lock.js";
import { takingName } from "./editing.js";

export type Added = [id: string, records: number][];

/** A session to be copied, by the ids that it has at its source. */
export interface Relative {
  id: string;
  parentId?: string;
  fill(staged: StagedTranscript, place: Pick<Header, "name" | "parentId">): unknown;
}

/** Copies a family of sessions under new ids. The root appears last, so its name never leads to half a family. */
export async function copyFamily(
  context: StoreContext,
  name: string,
  format: Format,
  family: Relative[],
): Promise<Added> {
  const { home } = context;
  const ids = new Map(family.map(({ id }) => [id, newId(home.now())]));
  const staged: StagedTranscript[] = [];
  try {
    for (const [index, { id, parentId = "", fill }] of family.entries()) {
      const copy = new StagedTranscript(home, ids.get(id) ?? id, format);
      staged.push(copy);
      await fill(
        copy,
        index === 0 ? { name, parentId: undefined } : { name: undefined, parentId: ids.get(parentId) },
      );
      copy.seal();
    }
    await takingName(context, name, "", () => {
      for (const copy of staged.toReversed()) copy.publish();
    });
    return staged.map((copy) => [copy.id, copy.fold.state.revision]);
  } finally {
    for (const copy of staged) copy.discard();
  }
}

/** Puts a bundle's sessions back under their own ids. Everything that can be refused is, before anything is written. */
export async function restoreBundle(context: StoreContext, bundle: Bundle, format: Format): Promise<Added> {
  const { home, catalog } = context;
  const cleanups: (() => void)[] = [];
  try {
    const targets: {
      session: Bundle["sessions"][0];
      target: TranscriptWriter | StagedTranscript;
      had: number;
    }[] = [];
    for (const session of bundle.sessions) {
      const lock = await lockSession(home, session.id);
      cleanups.push(lock.release);
      const file = findTranscript(home, session.id);
      if (file) checkSameHistory(home, session, file);
      const target = file
        ? new TranscriptWriter(home, file, { release() {} })
        : new StagedTranscript(home, session.id, format);
      cleanups.push(() => (target instanceof StagedTranscript ? target.discard() : target.close()));
      targets.push({ session, target, had: target.fold.state.revision });
      if (!(target instanceof StagedTranscript)) continue;
      restoreRecords(home, session, target);
      target.seal();
    }
    await storeBundledBlobs(home, bundle);
    await holding(lockNames(home), () => {
      catalog.read((db) => {
        for (const { session, had } of targets) {
          const { name, revision } = session.state;
          if (name !== undefined && revision > had) checkNameIsFree(db, name, session.id);
          if (had > 0 && bundle.blobs.size > 0) invalidateText(db, session.id);
        }
      });
      for (const { session, target } of targets) {
        if (target instanceof StagedTranscript) target.publish();
        else restoreRecords(home, session, target);
      }
    });
    return targets.map(({ target, had }) => [target.id, target.fold.state.revision - had]);
  } finally {
    for (const cleanup of cleanups.reverse()) cleanup();
  }
}
