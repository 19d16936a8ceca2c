import { choice, DRY_RUN_ONLY } from "../../model/options.js";
import { FORMATS } from "../../model/records.js";
import { defineCommand, reportChange } from "../command.js";

export const convertSession = defineCommand({
  operand: "S",
  about: "change the format that a session is stored in",
  options: DRY_RUN_ONLY,
  flags: { to: choice(FORMATS).flag("--to T", "the format to write").required() },
  async run(invocation) {
    const { flags, store } = invocation;
    const session = await (await store()).convert(invocation.operand, flags.to, invocation.options);
    const label = session.name ?? session.id;
    reportChange(
      invocation,
      session,
      `Session ${label} is now ${session.transcript}`,
      `Would store session ${label} as ${session.transcript}`,
    );
  },
});
