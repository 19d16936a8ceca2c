import type { Run } from "../invocation.js";
import { printSummary } from "../show-sessions.js";

export const run: Run = async ({ operand, options, out, store: open }) => {
  const { parent, profile, title, ephemeral } = options;
  const dryRun = options["dry-run"];
  const store = await open();
  const session = await store.session(operand, { parent, profile, title, ephemeral, dryRun });
  await session.close();
  printSummary(out, ephemeral || dryRun ? session.summary() : await store.inspect(session.id));
  if (dryRun) out.note("The session would be like this. Nothing was changed.");
};
