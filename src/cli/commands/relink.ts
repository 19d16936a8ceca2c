import { plural } from "../../model/text.js";
import type { Run } from "../invocation.js";

export const run: Run = async ({ operand, second, out, store }) => {
  const moved = await (await store()).relink(operand, second);
  const what = plural(moved.sessions, "session") + (moved.checkpoints ? " and the checkpoints" : "");
  out.result(moved, `Moved ${what} of ${moved.from} to ${moved.to}.`);
};
