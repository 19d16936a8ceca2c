/** A name must lead to one session. If a pull brings a second, this store's own keeps it, and the other gets `name@machine` here. */
import { isNameFree, sessionsSharingNames, takeName } from "../catalog/names.js";
import type { StoreContext } from "../catalog/store-context.js";
import { MAX_NAME_CHARS } from "../model/limits.js";
import { slice } from "../model/text.js";
import { withWriter } from "../sessions/writer.js";
import { readRegistry } from "../workspaces/registry.js";
import type { Remote } from "./remote.js";

export interface Renamed {
  id: string;
  from: string;
  to: string;
}

export async function settleNames(context: StoreContext, remote: Remote): Promise<Renamed[]> {
  const { machines } = readRegistry(context.home);
  const sessions = context.catalog
    .read(sessionsSharingNames)
    .sort((a, b) => Number(machines.has(a.id)) - Number(machines.has(b.id)));
  const [kept, renamed] = [new Set<string>(), [] as Renamed[]];
  for (const { id, name: from, scope } of sessions) {
    const key = JSON.stringify([scope, from]);
    if (from === null || !kept.has(key)) {
      kept.add(key);
      continue;
    }
    const within = context.within(scope);
    const machine = machines.get(id)?.replace(/[^\p{L}\p{N}._-]/gu, "");
    const named = (suffix: string) => `${slice(from, 0, MAX_NAME_CHARS - suffix.length - 1)}@${suffix}`;
    const short = machine && named(slice(machine, 0, 30));
    const to = short && isNameFree(within, short) ? short : named(id);
    await remote.attempt(id, async () => {
      await withWriter(context.home, id, (writer) =>
        takeName(within, to, id, () => writer.append([{ type: "update", name: to, standsFor: from }])),
      );
      renamed.push({ id, from, to });
    });
  }
  return renamed;
}
