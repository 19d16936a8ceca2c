import { takeName } from "../catalog/names.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { changeSession } from "./update.js";

export async function rename(context: StoreContext, reference: string, newName: string): Promise<Summary> {
  const name = checkName(newName);
  return changeSession(context, reference, async (writer, { id, scope }) => {
    if (writer.state.name !== name)
      await takeName(context.within(scope), name, id, () => writer.append([{ type: "update", name }]));
  });
}
