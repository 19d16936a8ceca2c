import { plural } from "../../model/text.js";
import { dryRunOf, type Run, reportChange } from "../invocation.js";

export const run: Run = async (invocation) => {
  const result = await (await invocation.store()).reindex(dryRunOf(invocation));
  const what = plural(result.sessions, "session");
  reportChange(invocation, result, `Indexed ${what}.`, `Would index ${what}.`);
};
