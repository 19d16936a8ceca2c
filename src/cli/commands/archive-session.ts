import { labelOf } from "../../model/summary.js";
import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const session = await (await invocation.store()).archive(await sessionOperand(invocation));
  invocation.out.result(
    session,
    `Archived ${labelOf(session)}. --restore-session ${session.id} brings it back.`,
  );
};
