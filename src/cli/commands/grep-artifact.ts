import { text } from "../../model/options.js";
import { PAGE_OPTIONS } from "../../sessions/artifacts/read.js";
import { defineCommand } from "../command.js";
import { safe } from "../safe-text.js";

export const grepArtifact = defineCommand({
  operand: "ID",
  about: "find lines in long tool output",
  options: {
    ...PAGE_OPTIONS,
    limit: PAGE_OPTIONS.limit.about("the most matches; 200 unless given"),
    cursor: PAGE_OPTIONS.cursor.excludes("offset"),
  },
  flags: { pattern: text().flag("--pattern P", "an RE2 regular expression, or plain text").required() },
  async run({ operand: id, options, flags, out, store }) {
    const found = await (await store()).grepArtifact(id, flags.pattern, options);
    if (out.json) return out.value(found);
    for (const { line, text } of found.matches) out.line(`${out.paint("green", String(line))}:${safe(text)}`);
    if (found.matches.length === 0) out.note("No matches.");
    if (found.cursor) out.note(`There are more. Go on with --cursor ${found.cursor}`);
  },
});
