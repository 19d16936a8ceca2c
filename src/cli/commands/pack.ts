import { byteSize } from "../../model/figures.js";
import { plural } from "../../model/text.js";
import { PACK_OPTIONS, type Packed, UNPACK_OPTIONS } from "../../operations/pack.js";
import { defineCommand, type Invocation } from "../command.js";

/** Prints the result of a pack or an unpack, and returns the exit code. */
function report({ out, operand }: Invocation, verb: "pack" | "unpack", result: Packed): number {
  const { sessions, bytesBefore, bytesAfter, skipped, dryRun } = result;
  const done = dryRun ? `Would ${verb}` : verb === "pack" ? "Packed" : "Unpacked";
  const sizes = verb === "pack" && !dryRun ? `: ${byteSize(bytesBefore)} is now ${byteSize(bytesAfter)}` : "";
  out.result(
    result,
    sessions.length > 0 ? `${done} ${plural(sessions.length, "session")}${sizes}.` : `Nothing to ${verb}.`,
  );
  for (const { message } of skipped) out.note(`turnlog: ${message}`);
  // Skipping a running session is normal, unless the user named a session. Any other skip is a failure.
  if (skipped.some(({ code }) => code !== "running")) return 1;
  return skipped.length > 0 && operand ? 3 : 0;
}

export const pack = defineCommand({
  operand: "[S]",
  about: "compress sessions; they are read as before",
  options: PACK_OPTIONS,
  async run(invocation) {
    const { operand, options, store } = invocation;
    const packed = await (await store()).pack({ ...options, session: operand || undefined });
    return report(invocation, "pack", packed);
  },
});

export const unpack = defineCommand({
  operand: "[S]",
  about: "make packed sessions plain files again",
  options: UNPACK_OPTIONS,
  async run(invocation) {
    const { operand, options, store } = invocation;
    const unpacked = await (await store()).unpack({ ...options, session: operand || undefined });
    return report(invocation, "unpack", unpacked);
  },
});
