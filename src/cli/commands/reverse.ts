/** `--undo`, `--redo`, `--checkpoint revert` and `--checkpoint restore`, which differ only in what they take back. */
import type { Reversal } from "../../checkpoints/reverse.js";
import { type Invocation, type Run, sessionOption } from "../invocation.js";
import { wholeNumber } from "../parse.js";
import { refusedReversal } from "../show-changes.js";
import { explainReversal, printReversal } from "../show-reversal.js";

async function attempt(invocation: Invocation): Promise<Reversal> {
  const { command, operand, options, store } = invocation;
  const workspace = (await store()).workspace();
  const how = {
    session: await sessionOption(invocation),
    allSessions: options["all-sessions"],
    dryRun: options["dry-run"],
    force: options.force,
    paths: options.path,
    skipConflicts: options["skip-conflicts"],
    stat: options.stat,
    keepUnconfirmed: options["keep-unconfirmed"],
  };
  try {
    if (command.flag === "undo") return await workspace.undo({ ...how, turn: options.turn });
    if (command.flag === "redo") return await workspace.redo(how);
    return await workspace[command.verb === "revert" ? "revert" : "restore"](
      wholeNumber(`--checkpoint ${command.verb}`, operand),
      how,
    );
  } catch (error) {
    return refusedReversal(error);
  }
}

export const run: Run = async (invocation) => {
  const { command, options, out } = invocation;
  const reversal = await attempt(invocation);
  if (out.json) out.value(reversal);
  else printReversal(out, reversal);

  const there = options.path ? ` in ${options.path.join(", ")}` : "";
  const nothing = command.verb
    ? options.path
      ? `Nothing of that stands${there}.`
      : "That has been taken back already."
    : `Nothing to ${command.flag}${there}.`;
  return explainReversal(out, reversal, { nothing, canNarrow: true, env: invocation.env });
};
