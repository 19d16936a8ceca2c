import { labelOf } from "../../model/summary.js";
import { plural } from "../../model/text.js";
import { dryRunOf, type Run, sessionOperand } from "../invocation.js";
import { run as inspect } from "./inspect-session.js";

export const run: Run = async (invocation) => {
  const store = await invocation.store();
  const countArchived = async () =>
    (await store.list({ allProjects: true, archived: true, roots: false, limit: 0 })).total;
  const [before, hidden] = [await store.inspect(await sessionOperand(invocation)), await countArchived()];
  const session = await store.restore(before.id, dryRunOf(invocation));
  if (invocation.options["dry-run"]) {
    const what = before.archived
      ? `${labelOf(session)}, with any descendants`
      : `only what is archived under ${labelOf(session)}`;
    return invocation.out.result({ ...session, dryRun: true }, `Would restore ${what}.`);
  }
  const restored = hidden - (await countArchived());
  const instead =
    restored > 0
      ? `Restored ${plural(restored, "session")} under it.`
      : `Nothing changed.${session.sourceId ? ` To put it back in its agent: turnlog --resume ${session.id}` : ""}`;
  const label = labelOf(session);
  if (invocation.options.follow) await inspect({ ...invocation, operand: session.id });
  else
    invocation.out.result(
      session,
      before.archived ? `Restored ${label}.` : `${label} was not archived. ${instead}`,
    );
};
