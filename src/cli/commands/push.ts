import { ownPaths } from "../../api/paths.js";
import type { PushOptions } from "../../backup/push.js";
import type { Problem } from "../../backup/remote.js";
import { TurnlogError } from "../../model/errors.js";
import { diagnosticLog } from "../diagnostics.js";
import { byteSize } from "../figures.js";
import { type Invocation, type Run, sessionFilter } from "../invocation.js";
import { counted, noteProblems } from "../show-problems.js";

/** Nobody is watching, so all that would be printed goes in the log. */
async function pushUnattended({ env, out, store }: Invocation, options: PushOptions): Promise<number> {
  const log = diagnosticLog(ownPaths(env).diagnostics, out, { level: "info" });
  const fail = ({ code, message }: Pick<Problem, "code" | "message">) =>
    log("error", "failed", { command: "--push", code, message });
  try {
    const pushed = await (await store()).autoPush(options);
    if (!pushed) return 0;
    pushed.failed.forEach(fail);
    log("info", "pushed", {
      command: "--push",
      sessions: pushed.sessions.length,
      bytes: pushed.uploadedBytes,
    });
    return noteProblems(out, pushed.failed);
  } catch (error) {
    if (error instanceof TurnlogError) fail(error);
    throw error;
  }
}

export const run: Run = async (invocation) => {
  const { operand, options, out, store } = invocation;
  const asked = { ...sessionFilter(options), remote: operand || undefined, dryRun: options["dry-run"] };
  if (options.auto) return pushUnattended(invocation, asked);
  const pushed = await (await store()).push(asked);
  const { remote, sessions, ledgers, experiences, deletions, bytes, uploadedBytes, dryRun, failed } = pushed;
  const what =
    counted({
      session: sessions.length,
      ledger: ledgers,
      experience: experiences,
      deletion: deletions,
    }) || counted({ blob: pushed.blobs });
  const sent = `${byteSize(uploadedBytes)} sent${pushed.encrypted ? ", encrypted" : ""}`;
  const summary = dryRun
    ? `Would push ${what} to ${remote}: ${byteSize(bytes)} before compression.`
    : `Pushed ${what} to ${remote}: ${sent}.`;
  const replaced = ` This machine's earlier objects there ${dryRun ? "would be" : "were"} replaced.`;
  const nothing =
    failed.length > 0 || pushed.uploadedBytes > 0
      ? "No session had anything new."
      : `${remote} has it all already.`;
  out.result(pushed, (what ? summary : nothing) + (pushed.rewritten ? replaced : ""));
  if (pushed.ignoredVersions > 0)
    out.note(
      `${counted({ version: pushed.ignoredVersions })} of files that git ignores stayed on this machine.`,
    );
  return noteProblems(out, failed);
};
