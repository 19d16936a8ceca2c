import { APPEND_OPTIONS } from "../../api/drafts.js";
import { SESSION_OPTIONS } from "../../api/open-session.js";
import { messageOf, TurnlogError } from "../../model/errors.js";
import { isTooDeepToParse } from "../../model/json.js";
import { MAX_DEPTH, MAX_RECORD_BYTES } from "../../model/limits.js";
import { plural } from "../../model/text.js";
import { streamLines } from "../../storage/lines.js";
import { pushInBackground } from "../auto-push.js";
import { defineCommand } from "../command.js";
import { withHint } from "../hints.js";

function parseLine(bytes: Buffer | undefined): unknown {
  if (!bytes)
    throw new TurnlogError(
      "too_large",
      `The line is over the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB. Split it into several messages.`,
    );
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    if (isTooDeepToParse(text)) throw new RangeError(`it nests deeper than ${MAX_DEPTH} levels`);
    return JSON.parse(text);
  } catch (cause) {
    throw new TurnlogError(
      "bad_input",
      `The line is not JSON in UTF-8 (${messageOf(cause)}). Each message goes on one line.`,
    );
  }
}

export const append = defineCommand({
  operand: "S",
  about: "append messages from stdin, one JSON value a line",
  options: SESSION_OPTIONS,
  flags: { from: APPEND_OPTIONS.from },
  isUnattended: () => true,
  /** Skips a bad line and appends the rest, since the sender may be an agent that cannot resend them. */
  async run(invocation) {
    const { operand, options, flags, out, env, store, stdin } = invocation;
    const session = await (await store()).session(operand, options);
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.once(signal, () =>
        session.close({ status: "killed" }).finally(() => process.kill(process.pid, signal)),
      );
    }
    if (stdin().isTTY) out.note("Reading messages, one JSON value a line. End with Ctrl-D.");

    let line = 0;
    let taken = 0;
    let refused = 0;
    for await (const { bytes } of streamLines(stdin())) {
      line++;
      if (bytes?.length === 0) continue;
      try {
        const appended = await session.append(parseLine(bytes), { from: flags.from });
        taken++;
        if (out.json) out.value(appended);
      } catch (error) {
        if (!(error instanceof TurnlogError)) throw error;
        const message = `Line ${line} was not appended. ${withHint(error)}`;
        if (error.code !== "bad_input" && error.code !== "too_large")
          throw new TurnlogError(error.code, message, { cause: error.cause });
        refused++;
        out.note(`turnlog: ${message}`);
        if (out.json) out.value({ line, error: { code: error.code, message: error.message } });
      }
    }
    await session.close();
    if (!out.json)
      out.note(
        `${options.dryRun ? "Would append" : "Appended"} ${plural(taken, "line")} to ${session.name ?? session.id}${options.ephemeral ? ", which is not saved" : ""}.`,
      );
    if (!options.dryRun && (await store()).isOnDisk) await pushInBackground(env);
    return refused > 0 ? 1 : 0;
  },
});
