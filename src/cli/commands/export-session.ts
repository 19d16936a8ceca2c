import { documentNamedBy, type ExportFormat } from "../../exporters/formats.js";
import { plural } from "../../model/text.js";
import { type Run, reportChange, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, store } = invocation;
  const { sanitize } = options;
  const redact = options.raw ? false : options.redact;
  const to = options.to as ExportFormat | undefined;
  const session = await sessionOperand(invocation);
  const exported = await (await store()).export(session, {
    out: options.out ?? ".",
    to,
    redact,
    sanitize,
    dryRun: options["dry-run"],
  });

  const blobs = documentNamedBy(exported.path) ? "" : ` and ${plural(exported.blobs, "blob")}`;
  const masking = {
    redacted: `${plural(exported.secrets ?? 0, "secret")} masked`,
    sanitized: "all content blanked",
  };
  const note = exported.masked ? ` (${masking[exported.masked]})` : "";
  const what = `${plural(exported.sessions, "session")}${blobs} to ${exported.path}${note}`;
  reportChange(invocation, exported, `Exported ${what}`, `Would export ${what}`);
  return exported.missingBlobs.length > 0 ? 1 : 0;
};
