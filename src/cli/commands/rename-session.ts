import { DRY_RUN_ONLY, text } from "../../model/options.js";
import { defineCommand, reportChange } from "../command.js";

export const renameSession = defineCommand({
  operand: "S",
  about: "rename a session",
  options: DRY_RUN_ONLY,
  flags: { as: text().flag("--as NAME", "the new name").required() },
  async run(invocation) {
    const { flags, store } = invocation;
    const session = await (await store()).rename(invocation.operand, flags.as, invocation.options);
    reportChange(
      invocation,
      session,
      `Session ${session.id} is now named ${session.name}.`,
      `Would name session ${session.id} ${session.name}.`,
    );
  },
});
