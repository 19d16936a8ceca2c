import { dryRunOf, type Run, sessionOperand } from "../invocation.js";
import { printSessions } from "../show-sessions.js";

export const run: Run = async (invocation) => {
  const { command, out } = invocation;
  const store = await invocation.store();
  const open =
    command.verb === "list"
      ? await store.tabs()
      : await store[command.verb === "open" ? "openTab" : "closeTab"](
          await sessionOperand(invocation),
          dryRunOf(invocation),
        );
  if (invocation.options["dry-run"]) out.note("The tabs would be these. Nothing was changed.");
  if (out.json) return out.value(open);

  const { tabs, active } = open;
  if (tabs.length === 0) return out.note("No tabs are open. Open one with --tab open S.");
  await printSessions(out, tabs, [
    { title: "TAB", value: (tab) => `${tabs.indexOf(tab) + 1}${tab.id === active ? " active" : ""}` },
  ]);
};
