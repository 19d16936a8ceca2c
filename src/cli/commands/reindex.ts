import { DRY_RUN_ONLY } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { defineCommand, reportChange } from "../command.js";

export const reindex = defineCommand({
  about: "build the index and the sidecars again from the transcripts",
  options: DRY_RUN_ONLY,
  async run(invocation) {
    const result = await (await invocation.store()).reindex(invocation.options);
    const what = plural(result.sessions, "session");
    reportChange(invocation, result, `Indexed ${what}.`, `Would index ${what}.`);
  },
});
