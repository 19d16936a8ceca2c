import { isUtf8 } from "node:buffer";
import { TurnlogError } from "../../model/errors.js";
import type { Run } from "../invocation.js";
import { numberRange } from "../range.js";
import { printPatch } from "../show-changes.js";
import { masksPatch, printChanges } from "../show-net-changes.js";

export const run: Run = async ({ operand, options, out, store }) => {
  const range = numberRange("--checkpoint diff", operand);
  const mask = masksPatch(out);
  if (operand.includes("..") || options.stat) {
    if (options.current)
      throw new TurnlogError("bad_usage", "--current takes one checkpoint, and no --stat.");
    const changes = await (await store()).workspace().diffRange(range, { stat: options.stat, mask });
    return printChanges(out, changes, options.stat);
  }
  const { checkpoint, patch } = await (await store())
    .workspace()
    .diff(range.from, { current: options.current, mask });
  const text = Buffer.from(patch).toString();
  if (out.json)
    out.value({
      checkpoint,
      patch: text,
      patchBase64: isUtf8(patch) ? undefined : Buffer.from(patch).toString("base64"),
    });
  else if (out.terminal) printPatch(out, text);
  else out.writeExact(patch);
  for (const { path, reason } of checkpoint.skipped)
    out.note(`${path} changed too, but was not captured: ${reason}.`);
};
