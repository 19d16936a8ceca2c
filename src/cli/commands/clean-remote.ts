import type { Cleaned } from "../../backup/clean.js";
import { askPassphrase } from "../confirm.js";
import type { Invocation, Run } from "../invocation.js";
import { safeLine } from "../safe-text.js";
import { counted, noteLeftovers } from "../show-problems.js";

async function newPassphrase({ env, stdin, operand }: Invocation): Promise<string> {
  return (
    env.TURNLOG_NEW_PASSPHRASE ||
    askPassphrase(stdin(), { remote: operand || "the remote", isNew: true }, "TURNLOG_NEW_PASSPHRASE")
  );
}

function describe(cleaned: Cleaned): string[] {
  const { remote, sessions, machines, unreadable, encrypted, dryRun } = cleaned;
  const without = counted({
    "deleted session": sessions.length,
    "forgotten experience": cleaned.experiences,
    "scrubbed secret": cleaned.secrets,
    "ignored file version": cleaned.ignoredVersions,
  });
  const how = [encrypted ? "encrypted" : "in plain text", without && `without ${without}`]
    .filter(Boolean)
    .join(", ");
  return [
    `${dryRun ? "Would rewrite" : "Rewrote"} this machine's objects on ${remote}, ${how}.`,
    ...machines.map(({ id, name }) => `  taken over  ${name} (${id})`),
    ...sessions.map((id) => `  removed     ${id}`),
    ...unreadable.map(({ id, message }) => `  unreadable  ${id ?? "an experience or a delete"}: ${message}`),
  ];
}

export const run: Run = async (invocation) => {
  const { operand, options, out } = invocation;
  const dryRun = options["dry-run"] || !options.yes;
  const store = await invocation.store();
  const cleaned = await store.cleanRemote({
    remote: operand || undefined,
    machine: options.machine,
    force: options.force,
    newPassphrase: options["new-passphrase"] && !dryRun ? await newPassphrase(invocation) : undefined,
    dryRun,
  });
  if (out.json) out.value(cleaned);
  else out.line(describe(cleaned).map(safeLine).join("\n"));
  noteLeftovers(out, cleaned.left);
  if (dryRun) out.note("Nothing was changed. Pass --yes to go ahead. It cannot be taken back.");
  return cleaned.left.length > 0 && !dryRun ? 3 : 0;
};
