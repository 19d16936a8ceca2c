import { killSession } from "../../integrations/recorder/kill.js";
import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const killed = await killSession(await invocation.store(), await sessionOperand(invocation));
  const { session, pid } = killed;
  invocation.out.result(killed, `Stopped ${session.name ?? session.id} (process ${pid}). Its log is kept.`);
};
