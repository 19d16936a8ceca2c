import { SESSION_OPTIONS } from "../../api/open-session.js";
import { defineCommand } from "../command.js";
import { printSummary } from "../print/sessions.js";

export const session = defineCommand({
  operand: "NAME",
  about: "resume or create a session, and show its summary",
  options: SESSION_OPTIONS,
  async run({ operand, options, out, store: open }) {
    const { ephemeral, dryRun } = options;
    const store = await open();
    const session = await store.session(operand, options);
    await session.close();
    printSummary(
      out,
      ephemeral || dryRun ? session.summary() : await store.inspect(session.id),
      ephemeral || dryRun,
    );
    if (dryRun) out.note("The session would be like this. Nothing was changed.");
  },
});
