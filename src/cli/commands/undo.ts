/**
 * `--undo`, `--redo`, `--checkpoint revert` and `--checkpoint restore`. They differ only in which checkpoints
 * they reverse.
 */

import type { Workspace } from "../../api/workspace.js";
import { REVERSE_OPTIONS, UNDO_OPTIONS } from "../../files/options.js";
import { refusedReversal } from "../../files/undo/refusal.js";
import type { Reversal } from "../../files/undo/undo.js";
import { parseNumberRanges, wholeNumber } from "../../model/options.js";
import { defineCommand, IGNORE_BAD_SETTINGS, type Invocation } from "../command.js";
import { explainReversal, printReversal } from "../print/reversal.js";

/** Runs `attempt` and reports it. `verb` is set only for `--undo` and `--redo`, which name no checkpoint. */
async function takeBack(
  { options, out, env, store }: Invocation<typeof UNDO_OPTIONS>,
  verb: "undo" | "redo" | undefined,
  attempt: (workspace: Workspace) => Promise<Reversal>,
): Promise<number> {
  const reversal = await attempt((await store()).workspace()).catch(refusedReversal);
  if (out.json) out.value(reversal);
  else printReversal(out, reversal);
  if (reversal.preview && out.terminal && !out.json)
    out.note(`To do exactly this, replace --dry-run with --expect ${reversal.preview}`);
  const there = options.paths ? ` in ${options.paths.join(", ")}` : "";
  const noneStands = options.paths ? `Nothing of that stands${there}.` : "That has been taken back already.";
  return explainReversal(out, reversal, {
    nothing: verb ? `Nothing to ${verb}${options.turns ? " of those turns" : ""}${there}.` : noneStands,
    canNarrow: true,
    skipConflicts: options.skipConflicts,
    env,
  });
}

export const undo = defineCommand({
  about: "take back the newest write that still stands, keeping edits made since",
  options: UNDO_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  run: (invocation) => takeBack(invocation, "undo", (workspace) => workspace.undo(invocation.options)),
});

export const redo = defineCommand({
  about: "take back the newest undo",
  options: REVERSE_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  run: (invocation) => takeBack(invocation, "redo", (workspace) => workspace.redo(invocation.options)),
});

export const revert = defineCommand({
  operand: "N[..M]",
  about: "take back N alone, the writes from N to M, or a list such as 3,5..7, all or nothing",
  options: REVERSE_OPTIONS,
  badSettings: IGNORE_BAD_SETTINGS,
  run: (invocation) =>
    takeBack(invocation, undefined, (workspace) =>
      workspace.revert(parseNumberRanges("--checkpoint revert", invocation.operand), invocation.options),
    ),
});

export const restore = defineCommand({
  operand: "N",
  about: "take back N and every write after it",
  options: {
    ...REVERSE_OPTIONS,
    allSessions: REVERSE_OPTIONS.allSessions
      .flag("--all-sessions", "let a restore span several sessions")
      .excludes("session"),
  },
  badSettings: IGNORE_BAD_SETTINGS,
  run: (invocation) =>
    takeBack(invocation, undefined, (workspace) =>
      workspace.restore(wholeNumber("--checkpoint restore", invocation.operand), invocation.options),
    ),
});
