/** Puts a session in a context group or, with null, takes it out. */

import { findSession } from "../catalog/list.js";
import type { StoreContext } from "../catalog/store-context.js";
import type { Summary } from "../model/summary.js";
import { checkName } from "../sessions/names.js";
import { withWriter } from "../sessions/writer.js";
export async function setGroup(
  context: StoreContext,
  reference: string,
  given: string | null,
): Promise<Summary> {
  const group = given === null ? null : checkName(given, "group");
  const { id } = await findSession(context, reference);
  await withWriter(context.home, id, (writer) => {
    if ((writer.fold.state.group ?? null) !== group) writer.append([{ type: "update", group }]);
  });
  return findSession(context, id);
}
