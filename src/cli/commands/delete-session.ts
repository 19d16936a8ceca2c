import { plural } from "../../model/text.js";
import { confirm } from "../confirm.js";
import { type Run, sessionOperand } from "../invocation.js";
import { labelOf, printSessions } from "../show-sessions.js";

export const run: Run = async (invocation) => {
  const { options, out } = invocation;
  const store = await invocation.store();
  const reference = await sessionOperand(invocation);
  const family = await store.delete(reference, { dryRun: true });
  if (options["dry-run"]) return out.json ? out.value({ sessions: family }) : printSessions(out, family);

  if (!options.yes) {
    if (!out.json) await printSessions(out, family);
    await confirm(invocation, `Delete ${plural(family.length, "session")} for good`);
  }
  const sessions = await store.delete(family[0]?.id ?? reference);
  const children = sessions.length > 1 ? ` and ${plural(sessions.length - 1, "descendant")}` : "";
  out.result({ sessions }, `Deleted ${sessions.slice(0, 1).map(labelOf)}${children}.`);
};
