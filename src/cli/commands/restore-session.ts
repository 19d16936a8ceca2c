import { DRY_RUN_ONLY } from "../../model/options.js";
import { labelOf } from "../../model/summary.js";
import { plural } from "../../model/text.js";
import { defineCommand } from "../command.js";
import { FOLLOW, inspectSession } from "./inspect-session.js";

export const restoreSession = defineCommand({
  operand: "S",
  about: "bring an archived session back",
  options: DRY_RUN_ONLY,
  flags: { follow: FOLLOW },
  async run(invocation) {
    const store = await invocation.store();
    const countArchived = async () =>
      (await store.list({ allProjects: true, archived: true, roots: false, limit: 0 })).total;
    const before = await store.inspect(invocation.operand);
    const hidden = await countArchived();
    const session = await store.restore(before.id, invocation.options);
    if (invocation.options.dryRun) {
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
    if (invocation.flags.follow) await inspectSession.run({ ...invocation, operand: session.id });
    else
      invocation.out.result(
        session,
        before.archived ? `Restored ${label}.` : `${label} was not archived. ${instead}`,
      );
  },
});
