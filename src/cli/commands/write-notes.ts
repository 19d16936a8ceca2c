import { DRY_RUN_ONLY } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { defineCommand, reportChange } from "../command.js";

export const writeNotes = defineCommand({
  operand: "[REV|A..B]",
  about: "record agents' lines in refs/notes/ai, in git-ai's format, without prompts",
  options: DRY_RUN_ONLY,
  async run(invocation) {
    const { words, options, out, store } = invocation;
    const result = await (await store()).workspace().writeNotes(words[0], options);
    const { written, kept, unattributed } = result;
    const summary = [
      `${plural(written.length, "note")} in refs/notes/ai.`,
      kept.length > 0 && `${plural(kept.length, "commit")} had one already.`,
      unattributed.length > 0 && `${plural(unattributed.length, "commit")} had no line by a known session.`,
    ]
      .filter(Boolean)
      .join(" ");
    reportChange(invocation, result, `Wrote ${summary}`, `Would write ${summary}`);
    if (written.length > 0 && !options.dryRun && !out.json)
      out.note("Nothing was pushed. To share the notes: git push origin refs/notes/ai");
  },
});
