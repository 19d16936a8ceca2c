import type { Run } from "../invocation.js";
import { printSummary } from "../show-sessions.js";

export const run: Run = async ({ operand, options, out, store: open }) => {
  const { parent, profile, title, ephemeral } = options;
  const store = await open();
  const session = await store.session(operand, { parent, profile, title, ephemeral });
  await session.close();
  printSummary(out, ephemeral ? session.summary() : await store.inspect(session.id));
};
