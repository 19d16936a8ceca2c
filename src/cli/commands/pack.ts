/** `--pack` and `--unpack`. */
import { plural } from "../../model/text.js";
import { byteSize } from "../figures.js";
import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { command, options, out } = invocation;
  const store = await invocation.store();
  const chosen = { session: (await sessionOperand(invocation)) || undefined, dryRun: options["dry-run"] };
  const packing = command.flag === "pack";
  const result = await (packing
    ? store.pack({ ...chosen, olderThanDays: options["older-than"] })
    : store.unpack(chosen));
  const { sessions, bytesBefore, bytesAfter, skipped, dryRun } = result;
  const done = dryRun ? `Would ${command.flag}` : packing ? "Packed" : "Unpacked";
  const sizes = packing && !dryRun ? `: ${byteSize(bytesBefore)} is now ${byteSize(bytesAfter)}` : "";
  out.result(
    result,
    sessions.length > 0
      ? `${done} ${plural(sessions.length, "session")}${sizes}.`
      : `Nothing to ${command.flag}.`,
  );
  for (const { message } of skipped) out.note(`turnlog: ${message}`);
  // A running session is simply not cold yet, unless it was the one asked for.
  if (skipped.some(({ code }) => code !== "running")) return 1;
  return skipped.length > 0 && chosen.session ? 3 : 0;
};
