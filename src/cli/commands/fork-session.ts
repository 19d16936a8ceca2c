import { text } from "../../model/options.js";
import { FORK_OPTIONS } from "../../operations/fork.js";
import { defineCommand, reportChange } from "../command.js";

export const forkSession = defineCommand({
  operand: "S",
  about: "start a new session from a copy of this one",
  options: FORK_OPTIONS,
  flags: { as: text().flag("--as NAME", "the new name").required() },
  async run(invocation) {
    const { operand, options, flags, store } = invocation;
    const fork = await (await store()).fork(operand, flags.as, options);
    const what = `${fork.forkedFrom?.id} at record ${fork.forkedFrom?.seq} as ${fork.name}`;
    reportChange(invocation, fork, `Forked ${what} (${fork.id}).`, `Would fork ${what}.`);
  },
});
