import { KILL_OPTIONS, killSession } from "../../integrations/recorder/kill.js";
import { defineCommand, reportChange } from "../command.js";

export const kill = defineCommand({
  operand: "S",
  about: "stop the process that holds a session, and keep its log",
  options: KILL_OPTIONS,
  async run(invocation) {
    const killed = await killSession(await invocation.store(), invocation.operand, invocation.options);
    const what = `${killed.session.name ?? killed.session.id} (process ${killed.pid})`;
    reportChange(invocation, killed, `Stopped ${what}. Its log is kept.`, `Would stop ${what}.`);
  },
});
