import { type Run, sessionOperand } from "../invocation.js";
import { labelOf } from "../show-sessions.js";
import { run as inspect } from "./inspect-session.js";

export const run: Run = async (invocation) => {
  const session = await (await invocation.store()).restore(await sessionOperand(invocation));
  if (invocation.options.follow) await inspect({ ...invocation, operand: session.id });
  else invocation.out.result(session, `Restored ${labelOf(session)}.`);
};
