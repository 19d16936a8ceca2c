import { HOOKED_AGENTS } from "../../agents/registry.js";
import type { HookChanges } from "../../integrations/hooks/install/install.js";
import {
  HOOK_OPTIONS,
  INSTALL_OPTIONS,
  installHooks,
  uninstallHooks,
} from "../../integrations/hooks/install/install.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { printPatch } from "../print/changes.js";
import { safeLine } from "../safe-text.js";

/** The phrases for a file that was changed, that a dry run would change, and that needed no change. */
export type Wording = Record<"done" | "dry" | "unchanged", string>;

/** Prints the changes to each agent's settings, and returns the exit code. */
function printHookChanges(out: Output, changes: HookChanges, wording: Wording): number {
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

export const install = defineCommand({
  operand: "[AGENT]",
  about: "checkpoint an agent's writes and keep its sessions; by default, every agent here",
  options: INSTALL_OPTIONS,
  operandChoices: HOOKED_AGENTS,
  async run({ operand, options, out, env }) {
    const agent = HOOKED_AGENTS.find((name) => name === operand);
    const changes = await installHooks({ ...options, agent, env });
    const wording = { done: "installed in", dry: "would install in", unchanged: "already installed in" };
    const exit = printHookChanges(out, changes, wording);
    if (out.json || changes.dryRun) return exit;
    if (options.recall) out.note('Recall is on. To turn it off, set "recall" to false in your turnlog.json.');
    if (changes.runtime) {
      out.note(
        `The hooks run a copy of turnlog at ${changes.runtime}, which outlives this one. To upgrade it, install them again.`,
      );
    }
    const todo = changes.agents.flatMap((each) => each.todo);
    if (todo.length > 0) out.note(["Left to do:", ...todo].join("\n  - "));
    return exit;
  },
});

export const uninstall = defineCommand({
  operand: "[AGENT]",
  about: "take the hooks out again; checkpoints and sessions stay",
  options: HOOK_OPTIONS,
  operandChoices: HOOKED_AGENTS,
  async run({ operand, options, out, env }) {
    const agent = HOOKED_AGENTS.find((name) => name === operand);
    const changes = await uninstallHooks({ ...options, agent, env });
    if (changes.agents.length + changes.failed.length === 0)
      out.note("No agent's settings folder was found.");
    const wording = { done: "removed from", dry: "would remove from", unchanged: "not installed in" };
    return printHookChanges(out, changes, wording);
  },
});
