import { type Dropped, planDrop } from "../context/drop.js";
import { TAKE_BACK_OPTIONS } from "../files/options.js";
import type { Owner } from "../files/owner.js";
import type { WorkspaceScope } from "../files/scope.js";
import { writtenSince } from "../files/undo/rewind.js";
import { takeBack } from "../files/undo/take-back.js";
import type { Reversal } from "../files/undo/undo.js";
import { checkOptions, count, type OptionsOf } from "../model/options.js";
import type { Draft } from "../model/records.js";

export const REWIND_OPTIONS = {
  turns: count(1).flag("--turns N", "how many turns; 1 unless given"),
  ...TAKE_BACK_OPTIONS,
};
export type RewindOptions = OptionsOf<typeof REWIND_OPTIONS>;

export interface Rewound {
  /** What was removed from the history. Null for an imported session, whose agent owns its history. */
  dropped: Dropped | null;
  files: Reversal;
}

/** Rewinds an open session's last turns and their file changes. `append` adds a record to its transcript. */
export async function rewindOpen(
  scope: WorkspaceScope & { owner: Owner },
  options: RewindOptions,
  append: (record: Draft) => void,
): Promise<Rewound> {
  checkOptions("rewind", REWIND_OPTIONS, options);
  const { id, state, backwards, ephemeral } = scope.owner;
  const [rewind, dropped] = planDrop(backwards(), options.turns ?? 1);
  const files = await takeBack(
    scope,
    { action: "rewind", session: id, includes: writtenSince(scope.owner, dropped.firstSeq) },
    options,
    {
      record: ephemeral ? undefined : { session: id, seq: state.revision + 1 },
      append: () => append({ ...rewind, withFiles: true }),
    },
  );
  return { dropped, files };
}
