/** `--scan-secrets` and `--scrub-secrets`. */

import { plural } from "../../model/text.js";
import type { Secret } from "../../upkeep/secrets/scan.js";
import type { SecretPlace } from "../../upkeep/secrets/survey.js";
import { type Run, sessionOperand } from "../invocation.js";
import type { Output } from "../output.js";
import { safeLine } from "../safe-text.js";
import { noteLeftovers } from "../show-problems.js";

const RECORDS_SHOWN = 5;

function describe({ kind, path, sessionId, records = [] }: SecretPlace): string {
  if (kind === "file") return `versions of ${path}`;
  if (!sessionId) return path;
  if (kind === "remote") return `session ${sessionId} in ${path}`;
  const more = records.length > RECORDS_SHOWN ? ` and ${records.length - RECORDS_SHOWN} more` : "";
  const which = `, ${records.length > 1 ? "records" : "record"} ${records.slice(0, RECORDS_SHOWN).join(", ")}${more}`;
  return `session ${sessionId}${records.length > 0 ? which : ""}`;
}

function printSecret(out: Output, { id, kind, masked, line, places, elsewhere }: Secret): void {
  const row = (label: string, text: string) =>
    out.line(`  ${out.paint("dim", label.padEnd(10))}  ${safeLine(text)}`);
  out.line(`${out.paint("cyan", id)}  ${out.paint("bold", kind)}  ${safeLine(masked)}`);
  row("line", line);
  for (const place of places) row(place.kind, describe(place));
  for (const path of elsewhere) row("elsewhere", path);
  out.line();
}

function printGuesses(out: Output, guesses: Secret[]): void {
  if (guesses.length === 0) return;
  out.line(out.paint("bold", "Not certain. A scrub leaves these, unless you name them:"));
  out.line();
  for (const guess of guesses) printSecret(out, guess);
}

function printOutcome(out: Output, secrets: Secret[], whole: boolean): void {
  const count = plural(secrets.length, "secret");
  out.line(whole ? `Scrubbed ${count} from the store.` : `Scrubbed ${count}, but not from everywhere.`);
  out.line("Rotate each key now: it has been on this disk, and probably in a request to a model's provider.");
  const elsewhere = [...new Set(secrets.flatMap((secret) => secret.elsewhere))];
  if (elsewhere.length === 0) return;
  out.line(
    "These files are your agents' or your projects'. They still hold one, and turnlog does not change them:",
  );
  for (const path of elsewhere) out.line(`  ${safeLine(path)}`);
}

export const run: Run = async (invocation) => {
  const { command, options, out } = invocation;
  const store = await invocation.store();
  const session = (await sessionOperand(invocation)) || undefined;
  const chosen = { session, secrets: options.secret, pattern: options.pattern };
  const scanning = command.flag === "scan-secrets";
  const scrubbed = scanning
    ? undefined
    : await store.scrubSecrets({ ...chosen, dryRun: options["dry-run"] ?? !options.yes });
  const result = scrubbed ?? (await store.scanSecrets(chosen));
  const { skipped } = result;
  const secrets = scrubbed?.secrets ?? result.secrets.filter(({ certain }) => certain);
  const guesses = scrubbed?.guesses ?? result.secrets.filter(({ certain }) => !certain);
  const done = scrubbed?.dryRun === false;
  const remotes = scrubbed?.remotes ?? [];
  const left = remotes.flatMap((remote) => remote.left);

  if (out.json) out.value(result);
  else {
    for (const secret of secrets) printSecret(out, secret);
    printGuesses(out, guesses);
    if (secrets.length + guesses.length === 0) out.line("No secrets were found.");
    else if (done && secrets.length === 0) out.line("No secret is certain, so none was scrubbed.");
    else if (done) printOutcome(out, secrets, skipped.length + left.length === 0);
  }
  if (secrets.length > 0 && !done) {
    const count = plural(secrets.length, "secret");
    const dropping = secrets.some(({ places }) => places.some(({ kind }) => kind === "file"))
      ? " Those versions of files would be dropped, and undo could not bring them back."
      : "";
    out.note(
      scanning
        ? `${count}. To remove one: turnlog --scrub-secrets --secret ID`
        : `Nothing was changed. Pass --yes${options["dry-run"] ? ", without --dry-run," : ""} to remove ${count} for good.${dropping}`,
    );
  }
  if (guesses.length > 0) {
    const count = plural(guesses.length, "possible secret");
    out.note(
      `${count} ${done ? "left in the store" : "found"}. To remove one: turnlog --scrub-secrets --secret ID`,
    );
  }
  for (const { path, message } of skipped)
    out.note(`turnlog: ${path} was not ${done ? "scrubbed" : "searched"}: ${message}`);
  for (const { remote, rewritten } of remotes)
    if (rewritten) out.note(`Replaced this machine's objects on ${remote}.`);
  noteLeftovers(out, left);
  if (skipped.length > 0 && done) out.note("To finish, run this again: turnlog --scrub-secrets --yes");
  if (skipped.length + left.length === 0) return 0;
  return done || skipped.every(({ code }) => code === "running" || code === "busy") ? 3 : 1;
};
