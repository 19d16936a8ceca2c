import type { Format } from "../../model/records.js";
import { plural } from "../../model/text.js";
import { type Run, sessionOperand } from "../invocation.js";

export const run: Run = async (invocation) => {
  const { options, out, store } = invocation;
  const where = { out: options.out ?? ".", to: options.to as Format | undefined };
  const exported = await (await store()).export(await sessionOperand(invocation), where);
  out.result(
    exported,
    `Exported ${plural(exported.sessions, "session")} and ${plural(exported.blobs, "blob")} to ${exported.path}`,
  );
  return exported.missingBlobs.length > 0 ? 1 : 0;
};
