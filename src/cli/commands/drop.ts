import { UNDROP_OPTIONS } from "../../context/drop.js";
import { wholeNumber } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { changeHistory, IN_SESSION } from "../change-history.js";
import { defineCommand } from "../command.js";

export const drop = defineCommand({
  operand: "N",
  about: "take the last N user turns out of the history",
  options: IN_SESSION,
  run: (invocation) =>
    changeHistory(invocation, invocation.options.session, async (store, { id, transcript }) => {
      const dropped = await store.drop(id, wholeNumber("--drop", invocation.operand), {
        dryRun: invocation.options.dryRun,
      });
      const turns = plural(dropped.turns, "turn");
      const where = `records ${dropped.firstSeq} to ${dropped.lastSeq} of ${transcript}`;
      const done = `Dropped ${turns}, kept as ${where}. No file was changed.\nTo take it back: turnlog --undrop ${id}`;
      return [{ ...dropped, transcript }, done, `Would drop ${turns}: ${where}.`];
    }),
});

export const undrop = defineCommand({
  operand: "S",
  about: "bring back the turns of the last drop",
  options: UNDROP_OPTIONS,
  run: (invocation) =>
    changeHistory(invocation, invocation.operand, async (store, { id }) => {
      const restored = await store.undrop(id, invocation.options);
      const turns = plural(restored.turns, "turn");
      return [restored, `Brought back ${turns}.`, `Would bring back ${turns}.`];
    }),
});
