/** Runs `take` once `name` is known to be free, while nobody else can take it. */

import { checkReadable } from "../sessions/files.js";
import { lockNames } from "../sessions/session-lock.js";
import { holding } from "../storage/lock.js";
import { checkNameIsFree, findExactly } from "./resolve.js";
import type { StoreContext } from "./store-context.js";
import { summariesWhere } from "./summaries.js";
export function takeName<T>(context: StoreContext, name: string, forId: string, take: () => T): Promise<T> {
  return holding(lockNames(context.home), () => {
    context.catalog.read((db) => checkNameIsFree(db, name, forId, context.scope));
    return take();
  });
}

export const checkNameIsFreeNow = (context: StoreContext, name: string): void =>
  context.catalog.read((db) => checkNameIsFree(db, name, undefined, context.scope));

/** It throws if a transcript cannot be opened, since that may be the very session that is meant. */
export function isNameFree({ home, catalog }: StoreContext, name: string): boolean {
  if (findExactly(catalog, name).length > 0) return false;
  for (const { id } of catalog.read((db) => summariesWhere(db, "WHERE NOT readable")))
    checkReadable(home, id);
  return true;
}
