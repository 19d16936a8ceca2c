import { isUtf8 } from "node:buffer";
import type { Run } from "../invocation.js";
import { wholeNumber } from "../parse.js";
import { printPatch } from "../show-changes.js";

export const run: Run = async ({ operand, options, out, store }) => {
  const id = wholeNumber("--checkpoint diff", operand);
  const { checkpoint, patch } = await (await store()).workspace().diff(id, { current: options.current });
  const text = Buffer.from(patch).toString();
  if (out.json)
    out.value({
      checkpoint,
      patch: text,
      patchBase64: isUtf8(patch) ? undefined : Buffer.from(patch).toString("base64"),
    });
  else if (out.terminal) printPatch(out, text);
  // A pipe gets the exact bytes, or the patch would not apply.
  else out.write(patch);
  for (const { path, reason } of checkpoint.skipped)
    out.note(`${path} changed too, but was not captured: ${reason}.`);
};
