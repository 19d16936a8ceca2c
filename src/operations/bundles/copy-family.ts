import { takeName } from "../../catalog/names.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { newId } from "../../model/ids.js";
import type { Format, Header } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import type { Appender } from "../../sessions/appender.js";
import { publishWithNotes } from "../../sessions/notes/copy.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";
import { PreviewTranscript } from "../../sessions/preview.js";
import { StagedTranscript } from "../../sessions/staged.js";

/** Each imported session, and how many records it gained. A dry run adds the session's would-be summary. */
export type Added = [id: string, records: number, preview?: Summary][];

/** A session to copy. `id` and `parentId` are the ids at its source, and `fill` writes its records. */
export interface Relative {
  id: string;
  parentId?: string;
  notes?: NoteRecord[];
  fill(staged: Appender, place: Pick<Header, "name" | "parentId">): unknown;
}

/**
 * Copies a session and its descendants under new ids. The root is published last, so its name never leads to
 * a partial family. Call this inside `keepingBlobs`.
 */
export async function copyFamily(
  context: StoreContext,
  name: string,
  format: Format,
  family: Relative[],
  { dryRun = false } = {},
): Promise<Added> {
  const { home } = context;
  const ids = new Map(family.map(({ id }) => [id, newId(home.now())]));
  const placeOf = (index: number, parentId = "") =>
    index === 0 ? { name, parentId: undefined } : { name: undefined, parentId: ids.get(parentId) };
  if (dryRun) {
    const added: Added = [];
    for (const [index, { id, parentId, fill }] of family.entries()) {
      const copy = new PreviewTranscript(home, ids.get(id) ?? id, format);
      await fill(copy, placeOf(index, parentId));
      added.push([copy.id, copy.fold.state.revision, copy.summary()]);
    }
    return added;
  }
  const staged: StagedTranscript[] = [];
  try {
    for (const [index, { id, parentId, fill }] of family.entries()) {
      const copy = new StagedTranscript(home, ids.get(id) ?? id, format);
      staged.push(copy);
      await fill(copy, placeOf(index, parentId));
      copy.seal();
    }
    const notes = new Map(staged.map((copy, index) => [copy.id, family[index]?.notes ?? []]));
    await takeName(context, name, "", () =>
      publishWithNotes(home, notes, () => {
        for (const copy of staged.toReversed()) copy.publish();
      }),
    );
    return staged.map((copy) => [copy.id, copy.fold.state.revision]);
  } finally {
    for (const copy of staged) copy.discard();
  }
}
