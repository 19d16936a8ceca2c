import { byteSize } from "../../model/figures.js";
import { badUsage } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { PRUNE_OPTIONS, type Pruned, type Spared } from "../../operations/prune.js";
import { defineCommand, YES } from "../command.js";
import { confirm } from "../confirm.js";
import type { Output } from "../output.js";
import { printSessions } from "../print/sessions.js";

const REASONS = {
  newer: "newer than --older-than",
  running: "running",
  recent: "updated within the hour (--include-recent)",
  shared: "in a context group (--include-shared)",
};

const why = ({ reason, descendant }: Spared) =>
  reason === "descendant" && descendant
    ? `its descendant ${descendant.id} is ${REASONS[descendant.reason]}`
    : REASONS[reason as keyof typeof REASONS];

async function print(out: Output, { sessions, spared }: Pruned): Promise<void> {
  if (sessions.length > 0) await printSessions(out, sessions);
  if (sessions.length > 0 && spared.length > 0) out.line();
  const rows = spared.map((each) => ({ ...each.session, why: why(each) }));
  if (rows.length > 0) await printSessions(out, rows, [{ title: "SPARED", value: (row) => row.why }]);
}

const amount = ({ sessions, bytes }: Pruned) => `${plural(sessions.length, "session")} (${byteSize(bytes)})`;

export const pruneSessions = defineCommand({
  about: "show which old sessions would go; archive or delete them",
  options: PRUNE_OPTIONS,
  flags: { yes: YES },
  async run(invocation) {
    const { options, flags, out } = invocation;
    const { action, dryRun } = options;
    if (flags.yes && action !== "delete") throw badUsage("--yes goes with --delete.");
    const store = await invocation.store();
    const asking = action === "delete" && !flags.yes && !dryRun;
    let pruned = await store.prune({ ...options, dryRun: dryRun || asking });
    if (!out.json) await print(out, pruned);
    if (asking && pruned.sessions.length > 0) {
      await confirm(invocation, `Delete ${amount(pruned)} for good`);
      pruned = await store.prune({ ...options, only: pruned.sessions.map(({ id }) => id) });
    }
    const preview =
      action === "archive"
        ? `Would archive ${plural(pruned.sessions.length, "session")}.`
        : action === "delete"
          ? `Would delete ${amount(pruned)}.`
          : `${amount(pruned)} would go. Pass --archive or --delete.`;
    const sentence = {
      preview: pruned.sessions.length > 0 ? preview : "Nothing to prune.",
      archive: `Archived ${plural(pruned.sessions.length, "session")}.`,
      delete: `Deleted ${amount(pruned)}.`,
    };
    out.result(pruned, sentence[pruned.action]);
  },
});
