import { dryRunOf, type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, store } = invocation;
  const session = await (await store()).rename(
    await sessionOperand(invocation),
    options.as ?? "",
    dryRunOf(invocation),
  );
  reportChange(
    invocation,
    session,
    `Session ${session.id} is now named ${session.name}.`,
    `Would name session ${session.id} ${session.name}.`,
  );
};
