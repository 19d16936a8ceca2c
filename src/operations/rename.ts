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
    const session = await context.storage.find(reference);
    await context.within(session.scope).storage.takeName(name, session.id, () => {});
    return previewChange(context, session, { name });
  }
  return changeSession(context, reference, async (writer, { id, scope }) => {
    if (writer.state.name !== name)
      await context.within(scope).storage.takeName(name, id, () => writer.append([{ type: "update", name }]));
  });
}
