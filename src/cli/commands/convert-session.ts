import type { Format } from "../../model/records.js";
import { dryRunOf, type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, store } = invocation;
  const session = await (await store()).convert(
    await sessionOperand(invocation),
    options.to as Format,
    dryRunOf(invocation),
  );
  const label = session.name ?? session.id;
  reportChange(
    invocation,
    session,
    `Session ${label} is now ${session.transcript}`,
    `Would store session ${label} as ${session.transcript}`,
  );
};
