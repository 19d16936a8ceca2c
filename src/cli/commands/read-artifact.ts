import { TurnlogError } from "../../model/errors.js";
import type { Run } from "../invocation.js";
import { safe } from "../safe-text.js";

export const run: Run = async ({ operand: id, options, out, store }) => {
  const { offset, limit, cursor, raw } = options;
  if (raw) {
    if ((offset ?? limit ?? cursor) !== undefined) {
      throw new TurnlogError(
        "bad_usage",
        "--raw prints the whole artifact. Leave out --offset, --limit and --cursor.",
      );
    }
    const bytes = Buffer.from(await (await store()).artifact(id));
    if (out.json) return out.value({ id, text: bytes.toString(), cursor: null });
    return out.writeExact(out.terminal ? safe(bytes.toString()) : bytes);
  }
  const page = await (await store()).readArtifact(id, { offset, limit, cursor });
  if (out.json) return out.value(page);
  if (page.text === "") return out.note(`The artifact ends at line ${page.totalLines}.`);
  out.line(safe(page.text).replace(/\n$/, ""));
  if (page.cursor)
    out.note(
      `Lines ${page.firstLine} to ${page.lastLine} of ${page.totalLines}. Go on with --cursor ${page.cursor}`,
    );
};
