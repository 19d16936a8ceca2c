import { DRY_RUN_ONLY } from "../../model/options.js";
import { labelOf } from "../../model/summary.js";
import { defineCommand, reportChange } from "../command.js";

export const archiveSession = defineCommand({
  operand: "S",
  about: "hide a session from lists and searches",
  options: DRY_RUN_ONLY,
  async run(invocation) {
    const session = await (await invocation.store()).archive(invocation.operand, invocation.options);
    const label = labelOf(session);
    reportChange(
      invocation,
      session,
      `Archived ${label}. --restore-session ${session.id} brings it back.`,
      `Would archive ${label}, with any descendants.`,
    );
  },
});
