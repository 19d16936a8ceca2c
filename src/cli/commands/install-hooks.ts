import { HOOKED_AGENTS } from "../../agents/registry.js";
import { installHooks } from "../../integrations/hooks/install/install.js";
import type { Run } from "../invocation.js";
import { printHookChanges } from "../show-hooks.js";

export const run: Run = async ({ operand, options, out, env }) => {
  const agent = HOOKED_AGENTS.find((name) => name === operand);
  const changes = await installHooks({ agent, dryRun: options["dry-run"], env });
  const wording = { done: "installed in", dry: "would install in", unchanged: "already installed in" };
  const exit = printHookChanges(out, changes, wording);
  if (out.json || changes.dryRun) return exit;
  if (changes.runtime) {
    out.note(
      `The hooks run a copy of turnlog at ${changes.runtime}, which outlives this one. To upgrade it, install them again.`,
    );
  }
  const todo = changes.agents.flatMap((each) => each.todo);
  if (todo.length > 0) out.note(["Left to do:", ...todo].join("\n  - "));
  return exit;
};
