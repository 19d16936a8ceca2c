import { DRY_RUN_ONLY, text } from "../../model/options.js";
import { labelOf } from "../../model/summary.js";
import { defineCommand, type Invocation, reportChange } from "../command.js";

async function setGroup(invocation: Invocation<typeof DRY_RUN_ONLY>, name: string | null): Promise<void> {
  const session = await (await invocation.store()).group(invocation.operand, name, invocation.options);
  const label = labelOf(session);
  const group = session.group === null ? "no group" : `the group ${session.group}`;
  reportChange(invocation, session, `${label} is in ${group}.`, `Would put ${label} in ${group}.`);
}

export const groupSession = defineCommand({
  operand: "S",
  about: "put a session in a group whose members see a digest of one another",
  options: DRY_RUN_ONLY,
  flags: { as: text().flag("--as GROUP", "the group").required() },
  run: (invocation) => setGroup(invocation, invocation.flags.as),
});

export const ungroupSession = defineCommand({
  operand: "S",
  about: "take a session out of its group",
  options: DRY_RUN_ONLY,
  run: (invocation) => setGroup(invocation, null),
});
