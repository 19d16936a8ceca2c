import { TurnlogError } from "../../model/errors.js";
import { boolean } from "../../model/options.js";
import { shellWord } from "../../model/text.js";
import { REPAIR_OPTIONS } from "../../operations/repair.js";
import { defineCommand } from "../command.js";
import { safeLine } from "../safe-text.js";

const KINDS = { damaged: "are damaged", torn: "are a record that was never finished", edited: "were edited" };

export const repairSession = defineCommand({
  operand: "S",
  about: "inspect a session for damage, or mend it",
  options: REPAIR_OPTIONS,
  flags: {
    apply: boolean()
      .flag("--apply", "mend what can be proved, keeping the original bytes")
      .excludes("dryRun"),
  },
  async run(invocation) {
    const { options, flags, out, store } = invocation;
    if (Boolean(flags.apply) !== (options.expectedRevision !== undefined)) {
      throw new TurnlogError(
        "bad_usage",
        "--apply and --expected-revision N go together. Without either, it shows the revision.",
      );
    }
    const repair = await (await store()).repair(invocation.operand, options);
    if (out.json) return out.value(repair);

    const { sessionId, revision, damage, missingBlobs, unansweredCalls, applied, original } = repair;
    const fate = (recoverable: boolean) => (recoverable ? "can be recovered" : "cannot be recovered");
    const mendable = [
      ...damage.map(
        ({ kind, offset, end, recoverable }) =>
          `Bytes ${offset} to ${end} ${KINDS[kind]}; what was there ${fate(recoverable)}.`,
      ),
      ...missingBlobs.map(
        ({ hash, seq, recoverable }) =>
          `Blob ${hash.slice(0, 16)} of record ${seq} is missing or damaged; it ${fate(recoverable)}.`,
      ),
      ...(repair.damagedNotes > 0
        ? ["The notes log is damaged; the records around the damage can be kept."]
        : []),
    ];
    const calls = unansweredCalls.map(
      ({ seq, name }) =>
        `The call to ${name} in record ${seq} has no result. It is left so, and never run again.`,
    );
    for (const line of [...mendable, ...calls]) out.line(safeLine(line));
    if (applied) out.line(`Repaired.${original ? ` The original bytes are in ${safeLine(original)}` : ""}`);
    else if (mendable.length === 0) out.line(`Nothing to repair, at revision ${revision}.`);
    else
      out.line(
        `To mend it: turnlog --repair-session ${safeLine(shellWord(sessionId))} --apply --expected-revision ${revision}`,
      );
  },
});
