import { findSession } from "../catalog/find-session.js";
import { takeName } from "../catalog/names.js";
import type { StoreContext } from "../catalog/store-context.js";
import { checkOptions, DRY_RUN_ONLY, type DryRunOption } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { changeSession, previewChange } from "./update.js";

export async function rename(
  context: StoreContext,
  reference: string,
  newName: string,
  options: DryRunOption,
): Promise<Summary> {
  checkOptions("rename", DRY_RUN_ONLY, options);
  const name = checkName(newName);
  if (options.dryRun) {
    const session = await findSession(context, reference);
    await takeName(context.within(session.scope), name, session.id, () => {});
    return previewChange(context, session, { name });
  }
  return changeSession(context, reference, async (writer, { id, scope }) => {
    if (writer.state.name !== name)
      await takeName(context.within(scope), name, id, () => writer.append([{ type: "update", name }]));
  });
}
