/** What installing or uninstalling hooks did, rendered for reading. */
import type { HookChanges } from "../integrations/hooks/install/install.js";
import type { Output } from "./output.js";
import { safeLine } from "./safe-text.js";
import { printPatch } from "./show-changes.js";

/** How to put it when a file was changed, when it would be, and when it had no need to be. */
export type Wording = Record<"done" | "dry" | "unchanged", string>;

/** Gives the exit code. */
export function printHookChanges(out: Output, changes: HookChanges, wording: Wording): number {
  const { agents, failed, dryRun } = changes;
  if (out.json) out.value(changes);
  for (const { agent, path, change, patch, command } of out.json ? [] : agents) {
    const what = change === "unchanged" ? wording.unchanged : dryRun ? wording.dry : wording.done;
    out.line(`${out.paint("cyan", agent)}: ${what} ${safeLine(path)}`);
    if (patch) printPatch(out, patch);
    if (command && command.change !== "unchanged")
      out.line(
        `${out.paint("cyan", agent)}: /turnlog-undo ${dryRun ? wording.dry : wording.done} ${safeLine(command.path)}`,
      );
  }
  for (const { agent, message } of failed) out.note(`turnlog: ${agent}: ${message}`);
  if (dryRun) out.note("This was a dry run. Nothing was changed.");
  if (failed.length === 0) return 0;
  return failed.every(({ code }) => code === "conflict") ? 3 : 1;
}
