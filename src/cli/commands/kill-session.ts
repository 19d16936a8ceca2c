import { killSession } from "../../integrations/recorder/kill.js";
import { dryRunOf, type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const killed = await killSession(
    await invocation.store(),
    await sessionOperand(invocation),
    dryRunOf(invocation),
  );
  const what = `${killed.session.name ?? killed.session.id} (process ${killed.pid})`;
  reportChange(invocation, killed, `Stopped ${what}. Its log is kept.`, `Would stop ${what}.`);
};
