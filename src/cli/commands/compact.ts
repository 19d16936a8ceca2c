import { COMPACT_OPTIONS } from "../../context/compactor.js";
import { grouped } from "../../model/figures.js";
import { DRY_RUN_ONLY } from "../../model/options.js";
import { changeHistory } from "../change-history.js";
import { defineCommand } from "../command.js";

export const compact = defineCommand({
  operand: "S",
  about: "put a handoff in place of the history, and in .turnlog/HANDOFF.md",
  options: COMPACT_OPTIONS,
  run: (invocation) =>
    changeHistory(invocation, invocation.operand, async (store, { id }) => {
      const done = await store.compact(id, invocation.options);
      const { seq, path, tokensBefore, tokensAfter } = done;
      const sizes = `from about ${grouped(tokensBefore)} tokens to ${grouped(tokensAfter)}`;
      const what =
        seq === null
          ? "The history is as it was: a handoff would not make it smaller."
          : `Compacted ${sizes}. To take it back: turnlog --uncompact ${id}`;
      const would =
        seq === null
          ? "Would leave the history as it is, and write a handoff."
          : `Would compact ${sizes}, not counting a summary.`;
      return [done, path ? `${what}\nThe handoff is in .turnlog/HANDOFF.md and ${path}` : what, would];
    }),
});

export const uncompact = defineCommand({
  operand: "S",
  about: "take back the newest compaction",
  options: DRY_RUN_ONLY,
  run: (invocation) =>
    changeHistory(invocation, invocation.operand, async (store, { id }) => {
      const undone = await store.uncompact(id, invocation.options);
      const what = `the compaction at record ${undone.seq}`;
      return [undone, `Took back ${what}.`, `Would take back ${what}.`];
    }),
});
