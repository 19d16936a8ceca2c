import type { StoreContext } from "../catalog/store-context.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { changeSession, previewChange } from "./update.js";

/** Puts a session in a context group or, given null, takes it out of its group. */
export async function setGroup(
  context: StoreContext,
  reference: string,
  given: string | null,
  options: DryRunOption,
): Promise<Summary> {
  checkOptions("group", DRY_RUN_ONLY, options);
  const group = given === null ? null : checkName(given, "group");
  if (options.dryRun) return previewChange(context, await context.storage.find(reference), { group });
  return changeSession(context, reference, (writer) => {
    if ((writer.state.group ?? null) !== group) writer.append([{ type: "update", group }]);
  });
}
