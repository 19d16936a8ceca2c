import { HOOKED_AGENTS } from "../../agents/registry.js";
import { uninstallHooks } from "../../integrations/hooks/install/install.js";
import type { Run } from "../invocation.js";
import { printHookChanges } from "../show-hooks.js";

export const run: Run = async ({ operand, options, out, env }) => {
  const agent = HOOKED_AGENTS.find((name) => name === operand);
  const changes = await uninstallHooks({ agent, dryRun: options["dry-run"], env });
  if (changes.agents.length + changes.failed.length === 0) out.note("No agent's settings folder was found.");
  const wording = { done: "removed from", dry: "would remove from", unchanged: "not installed in" };
  return printHookChanges(out, changes, wording);
};
