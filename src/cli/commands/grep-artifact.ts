import type { Run } from "../invocation.js";
import { safe } from "../safe-text.js";

export const run: Run = async ({ operand: id, options, out, store }) => {
  const { pattern = "", offset, limit, cursor } = options;
  const found = await (await store()).grepArtifact(id, pattern, { offset, limit, cursor });
  if (out.json) return out.value(found);
  for (const { line, text } of found.matches) out.line(`${out.paint("green", String(line))}:${safe(text)}`);
  if (found.matches.length === 0) out.note("No matches.");
  if (found.cursor) out.note(`There are more. Go on with --cursor ${found.cursor}`);
};
