import { DRY_RUN_ONLY } from "../../model/options.js";
import type { Tabs } from "../../operations/tabs.js";
import { defineCommand, type Invocation } from "../command.js";
import { printSessions } from "../print/sessions.js";

async function printTabs({ options, out }: Invocation<typeof DRY_RUN_ONLY>, open: Tabs): Promise<void> {
  if (options.dryRun) out.note("The tabs would be these. Nothing was changed.");
  if (out.json) return out.value(open);

  const { tabs, active } = open;
  if (tabs.length === 0) return out.note("No tabs are open. Open one with --tab open S.");
  await printSessions(out, tabs, [
    { title: "TAB", value: (tab) => `${tabs.indexOf(tab) + 1}${tab.id === active ? " active" : ""}` },
  ]);
}

export const list = defineCommand({
  about: "list the open tabs, in order",
  run: async (invocation) => printTabs(invocation, await (await invocation.store()).tabs()),
});

export const open = defineCommand({
  operand: "S",
  about: "open a session as the active tab",
  options: DRY_RUN_ONLY,
  run: async (invocation) =>
    printTabs(invocation, await (await invocation.store()).openTab(invocation.operand, invocation.options)),
});

export const close = defineCommand({
  operand: "S",
  about: "close a tab; its session stays",
  options: DRY_RUN_ONLY,
  run: async (invocation) =>
    printTabs(invocation, await (await invocation.store()).closeTab(invocation.operand, invocation.options)),
});
