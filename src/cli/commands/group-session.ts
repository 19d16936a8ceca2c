/** `--group-session` and `--ungroup-session`. */
import { labelOf } from "../../model/summary.js";
import { dryRunOf, type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, store } = invocation;
  const session = await (await store()).group(
    await sessionOperand(invocation),
    options.as ?? null,
    dryRunOf(invocation),
  );
  const label = labelOf(session);
  const group = session.group === null ? "no group" : `the group ${session.group}`;
  reportChange(invocation, session, `${label} is in ${group}.`, `Would put ${label} in ${group}.`);
};
