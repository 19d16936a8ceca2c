import { TurnlogError } from "../../model/errors.js";
import { plural } from "../../model/text.js";
import type { Pruned, PruneOptions, Spared } from "../../upkeep/prune.js";
import { confirm } from "../confirm.js";
import { byteSize } from "../figures.js";
import { type Run, sessionFilter } from "../invocation.js";
import type { Output } from "../output.js";
import { printSessions } from "../show-sessions.js";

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

export const run: Run = async (invocation) => {
  const { options, out } = invocation;
  if (options.yes && !options.delete) throw new TurnlogError("bad_usage", "--yes goes with --delete.");
  const store = await invocation.store();
  const which: PruneOptions = {
    ...sessionFilter(options),
    olderThanDays: options["older-than"] ?? 0,
    by: options.by as PruneOptions["by"],
    includeRecent: options["include-recent"],
    includeShared: options["include-shared"],
  };
  const dryRun = options["dry-run"];
  const asking = options.delete && !options.yes && !dryRun;
  let pruned = await store.prune({
    ...which,
    dryRun,
    action: asking ? undefined : options.delete ? "delete" : options.archive && "archive",
  });
  if (!out.json) await print(out, pruned);
  if (asking && pruned.sessions.length > 0) {
    await confirm(invocation, `Delete ${amount(pruned)} for good`);
    pruned = await store.prune({ ...which, action: "delete", only: pruned.sessions.map(({ id }) => id) });
  }
  const preview = options.archive
    ? `Would archive ${plural(pruned.sessions.length, "session")}.`
    : options.delete
      ? `Would delete ${amount(pruned)}.`
      : `${amount(pruned)} would go. Pass --archive or --delete.`;
  const sentence = {
    preview: pruned.sessions.length > 0 ? preview : "Nothing to prune.",
    archive: `Archived ${plural(pruned.sessions.length, "session")}.`,
    delete: `Deleted ${amount(pruned)}.`,
  };
  out.result(pruned, sentence[pruned.action]);
};
