import { plural } from "../../model/text.js";
import { documentNamedBy, EXPORT_OPTIONS } from "../../operations/export/export.js";
import { defineCommand, reportChange } from "../command.js";

export const exportSession = defineCommand({
  operand: "S",
  about: "write a bundle that imports whole, or a page to read; children included. --raw unmasks a page",
  options: EXPORT_OPTIONS,
  async run(invocation) {
    const { operand, flags, store } = invocation;
    const options = flags.raw ? { ...invocation.options, redact: false } : invocation.options;
    const exported = await (await store()).export(operand, options);
    const blobs = documentNamedBy(exported.path) ? "" : ` and ${plural(exported.blobs, "blob")}`;
    const masking = {
      redacted: `${plural(exported.secrets ?? 0, "secret")} masked`,
      sanitized: "all content blanked",
    };
    const note = exported.masked ? ` (${masking[exported.masked]})` : "";
    const what = `${plural(exported.sessions, "session")}${blobs} to ${exported.path}${note}`;
    reportChange(invocation, exported, `Exported ${what}`, `Would export ${what}`);
    return exported.missingBlobs.length > 0 ? 1 : 0;
  },
});
