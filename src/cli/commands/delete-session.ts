import { byteSize } from "../../model/figures.js";
import { labelOf } from "../../model/summary.js";
import { plural } from "../../model/text.js";
import { DELETE_OPTIONS, type Deleted } from "../../operations/delete.js";
import { undecidedExperiences } from "../../operations/removal/deletion.js";
import { defineCommand, YES } from "../command.js";
import { confirm } from "../confirm.js";
import type { Output } from "../output.js";
import { printSessions } from "../print/sessions.js";

const RELATIONS = { fork: "a fork", copy: "an imported copy", group: "a member of its group" };

function noteCopies(out: Output, { copies }: Deleted): void {
  for (const { id, name, relation } of copies)
    out.note(`${name ?? id}, ${RELATIONS[relation]}, keeps some of the text.`);
}

export const deleteSession = defineCommand({
  operand: "S",
  about: "delete a session and its descendants, after asking",
  options: DELETE_OPTIONS,
  flags: { yes: YES },
  async run(invocation) {
    const { options, flags, out } = invocation;
    const store = await invocation.store();
    let reference = invocation.operand;
    const { experiences } = options;
    const shown = options.dryRun || !flags.yes;
    let only: string[] | undefined;
    if (shown) {
      const plan = await store.delete(reference, { experiences, dryRun: true });
      if (!out.json) await printSessions(out, plan.sessions);
      else if (options.dryRun) out.value(plan);
      noteCopies(out, plan);
      const amount = `${plural(plan.sessions.length, "session")} (${byteSize(plan.bytes)})`;
      if (options.dryRun) return out.note(`Would delete ${amount}.`);
      only = plan.sessions.map(({ id }) => id);
      reference = only[0] ?? reference;
      // The store refuses to delete until told what to do with derived experiences, so fail before asking.
      if (plan.experiences.length > 0 && !experiences) throw undecidedExperiences(plan.experiences.length);
      await confirm(invocation, `Delete ${amount} for good`);
    }
    const deleted = await store.delete(reference, { experiences, only });
    const { sessions, bytes } = deleted;
    const children = sessions.length > 1 ? ` and ${plural(sessions.length - 1, "descendant")}` : "";
    out.result(
      deleted,
      `Deleted ${sessions.slice(0, 1).map(labelOf)}${children}, ${byteSize(bytes)} in all.`,
    );
    if (!shown) noteCopies(out, deleted);
  },
});
