/** Puts a session in a context group or, with null, takes it out. */

import type { StoreContext } from "../catalog/store-context.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { changeSession } from "./update.js";

export async function setGroup(
  context: StoreContext,
  reference: string,
  given: string | null,
): Promise<Summary> {
  const group = given === null ? null : checkName(given, "group");
  return changeSession(context, reference, (writer) => {
    if ((writer.state.group ?? null) !== group) writer.append([{ type: "update", group }]);
  });
}
