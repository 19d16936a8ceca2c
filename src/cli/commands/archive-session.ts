import { labelOf } from "../../model/summary.js";
import { dryRunOf, type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const session = await (await invocation.store()).archive(
    await sessionOperand(invocation),
    dryRunOf(invocation),
  );
  const label = labelOf(session);
  reportChange(
    invocation,
    session,
    `Archived ${label}. --restore-session ${session.id} brings it back.`,
    `Would archive ${label}, with any descendants.`,
  );
};
