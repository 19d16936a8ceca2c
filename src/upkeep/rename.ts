import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import { takeName } from "../catalog/take-name.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { withWriter } from "../sessions/writer.js";

export async function rename(context: StoreContext, reference: string, newName: string): Promise<Summary> {
  const name = checkName(newName);
  const { id } = await findSession(context, reference);
  await withWriter(context.home, id, async (writer) => {
    if (writer.fold.state.name !== name)
      await takeName(context, name, id, () => writer.append([{ type: "update", name }]));
  });
  return findSession(context, id);
}
