import { plural } from "../../model/text.js";
import { dryRunOf, type Run, reportChange } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { operand, second, store } = invocation;
  const moved = await (await store()).relink(operand, second, dryRunOf(invocation));
  const what = plural(moved.sessions, "session") + (moved.checkpoints ? " and the checkpoints" : "");
  const where = `of ${moved.from} to ${moved.to}`;
  reportChange(invocation, moved, `Moved ${what} ${where}.`, `Would move ${what} ${where}.`);
};
