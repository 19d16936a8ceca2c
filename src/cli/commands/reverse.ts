/** `--undo`, `--redo`, `--checkpoint revert` and `--checkpoint restore`, which differ only in what they take back. */
import type { CheckpointInfo } from "../../checkpoints/describe.js";
import type { Reversal } from "../../checkpoints/reverse.js";
import { gist } from "../../model/text.js";
import { type Invocation, type Run, sessionOption } from "../invocation.js";
import type { Output } from "../output.js";
import { wholeNumber } from "../parse.js";
import { safeLine } from "../safe-text.js";
import { CHANGE_STYLES, printConflict, printPatch, refusedReversal } from "../show-changes.js";

const WORDS = { created: "restored", modified: "changed ", deleted: "removed " };

async function attempt(invocation: Invocation): Promise<Reversal> {
  const { command, operand, options, store } = invocation;
  const workspace = (await store()).workspace();
  const how = {
    session: await sessionOption(invocation),
    allSessions: options["all-sessions"],
    dryRun: options["dry-run"],
    force: options.force,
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

function named(targets: CheckpointInfo[]): string {
  const ids = targets.map(({ id }) => id).sort((a, b) => a - b);
  const prompts = new Set(targets.map(({ prompt }) => prompt));
  const [prompt] = prompts;
  const about = [
    targets.length === 1 && targets[0]?.tool,
    prompts.size === 1 && prompt && `"${gist(prompt, 60)}"`,
  ]
    .filter(Boolean)
    .join(", ");
  return safeLine(`checkpoint${ids.length > 1 ? "s" : ""} ${ids.join(", ")}${about && ` (${about})`}`);
}

function print(out: Output, { outcome, targets, files, folders, conflicts, patch }: Reversal): void {
  if (outcome === "conflict") for (const conflict of conflicts) printConflict(out, conflict);
  if (outcome === "conflict" || outcome === "nothing") return;
  out.line(`${outcome === "done" ? "Took" : "This would take"} back ${named(targets)}.`);
  const overwritten = new Set(conflicts.map(({ path }) => path));
  for (const { path, change, merged } of [
    ...files,
    ...folders.map((folder) => ({ ...folder, path: `${folder.path}/`, merged: false })),
  ]) {
    const note = overwritten.has(path)
      ? "  (overwriting later edits)"
      : merged
        ? "  (keeping later edits)"
        : "";
    out.line(
      `  ${out.paint(CHANGE_STYLES[change], WORDS[change])}  ${safeLine(path)}${out.paint("dim", note)}`,
    );
  }
  if (patch) printPatch(out, `\n${patch}`);
}

export const run: Run = async (invocation) => {
  const { command, out } = invocation;
  const reversal = await attempt(invocation);
  const { outcome, targets, files, folders, skipped } = reversal;
  if (out.json) out.value(reversal);
  else print(out, reversal);

  for (const { path, reason } of skipped)
    out.note(`turnlog: warning: ${path} cannot be taken back: ${reason}.`);
  if (outcome === "nothing")
    out.note(command.verb ? "That has been taken back already." : `Nothing to ${command.flag}.`);
  if (outcome === "conflict") {
    out.note(`turnlog: No file was changed: taking back ${named(targets)} would erase later edits.`);
    out.note("Pass --force to overwrite them. They are saved first, and --redo brings them back.");
  }
  if (outcome === "unconfirmed") {
    out.note(
      `turnlog: No file was changed: the tool behind ${named(targets.filter((target) => target.unconfirmed))} never reported its end, so this may include your own edits.`,
    );
    out.note("Pass --force to take it back anyway, or --keep-unconfirmed to leave it standing.");
  }
  if (outcome === "conflict" || outcome === "unconfirmed") return 3;
  return skipped.length > 0 && files.length + folders.length === 0 ? 1 : 0;
};
