import { TurnlogError } from "../../model/errors.js";
import { PAGE_OPTIONS } from "../../sessions/artifacts/read.js";
import { defineCommand } from "../command.js";
import { safe } from "../safe-text.js";

export const readArtifact = defineCommand({
  operand: "ID",
  about: "read long tool output, a page at a time; --raw prints all of it, exactly",
  options: { ...PAGE_OPTIONS, cursor: PAGE_OPTIONS.cursor.excludes("offset") },
  async run({ operand: id, options, flags, out, store }) {
    if (flags.raw) {
      if (Object.keys(options).length > 0) {
        throw new TurnlogError(
          "bad_usage",
          "--raw prints the whole artifact. Leave out --offset, --limit and --cursor.",
        );
      }
      const bytes = Buffer.from(await (await store()).artifact(id));
      if (out.json) return out.value({ id, text: bytes.toString(), cursor: null });
      return out.writeExact(out.terminal ? safe(bytes.toString()) : bytes);
    }
    const page = await (await store()).readArtifact(id, options);
    if (out.json) return out.value(page);
    if (page.text === "") return out.note(`The artifact ends at line ${page.totalLines}.`);
    out.line(safe(page.text).replace(/\n$/, ""));
    if (page.cursor)
      out.note(
        `Lines ${page.firstLine} to ${page.lastLine} of ${page.totalLines}. Go on with --cursor ${page.cursor}`,
      );
  },
});
