/** `--group-session` and `--ungroup-session`. */
import { labelOf } from "../../model/summary.js";
import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const session = await (await store()).group(await sessionOperand(invocation), options.as ?? null);
  out.result(
    session,
    `${labelOf(session)} is in ${session.group === null ? "no group" : `the group ${session.group}`}.`,
  );
};
