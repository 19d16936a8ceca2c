import { boolean } from "../../model/options.js";
import { CLEAN_OPTIONS, type Cleaned } from "../../operations/backup/clean-remote.js";
import { defineCommand, type Invocation, YES } from "../command.js";
import { askPassphrase } from "../confirm.js";
import { counted, noteLeftovers } from "../print/problems.js";
import { safeLine } from "../safe-text.js";

async function newPassphrase({ env, stdin, operand, out }: Invocation): Promise<string> {
  return (
    env.TURNLOG_NEW_PASSPHRASE ||
    askPassphrase(
      stdin(),
      { remote: out.masked(operand) || "the remote", isNew: true },
      "TURNLOG_NEW_PASSPHRASE",
    )
  );
}

function describe(cleaned: Cleaned, changesPassphrase = false): string[] {
  const { remote, sessions, machines, unreadable, encrypted, dryRun } = cleaned;
  const without = counted({
    "deleted session": sessions.length,
    "forgotten experience": cleaned.experiences,
    "scrubbed secret": cleaned.secrets,
    "ignored file version": cleaned.ignoredVersions,
  });
  const encryption = changesPassphrase ? "under a new passphrase" : encrypted ? "encrypted" : "in plain text";
  const how = without ? `${encryption}, without ${without}` : encryption;
  return [
    `${dryRun ? "Would rewrite" : "Rewrote"} this machine's objects on ${remote}, ${how}.`,
    ...machines.map(({ id, name }) => `  taken over  ${name} (${id})`),
    ...sessions.map((id) => `  removed     ${id}`),
    ...cleaned.kept.map(
      (id) => `  kept        ${id}: an older turnlog deleted or pruned it. --force removes it`,
    ),
    ...unreadable.map(({ id, message }) => `  unreadable  ${id ?? "an experience or a delete"}: ${message}`),
  ];
}

export const cleanRemote = defineCommand({
  operand: "[REMOTE]",
  about: "rewrite it without what was deleted or scrubbed, under the present key",
  options: CLEAN_OPTIONS,
  flags: {
    newPassphrase: boolean().flag(
      "--new-passphrase",
      "change the passphrase: asked for, or in TURNLOG_NEW_PASSPHRASE",
    ),
    yes: YES.about("do it; without this, a preview"),
  },
  async run(invocation) {
    const { operand, options, flags, out } = invocation;
    const dryRun = options.dryRun || !flags.yes;
    const store = await invocation.store();
    const cleaned = await store.cleanRemote({
      ...options,
      remote: operand || undefined,
      newPassphrase: flags.newPassphrase && !dryRun ? await newPassphrase(invocation) : undefined,
      dryRun,
    });
    if (out.json) out.value(cleaned);
    else out.line(describe(cleaned, flags.newPassphrase).map(safeLine).join("\n"));
    noteLeftovers(out, cleaned.left);
    if (dryRun) out.note("Nothing was changed. Pass --yes to go ahead. It cannot be taken back.");
    return cleaned.left.length > 0 && !dryRun ? 3 : 0;
  },
});
