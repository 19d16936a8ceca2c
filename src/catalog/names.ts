/** Keeps sessions' names unique, and finds duplicates. */

import type { Summary } from "../model/summary.js";
import { checkReadable } from "../sessions/files.js";
import { lockNames } from "../sessions/session-lock.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import type { Database } from "../storage/sqlite.js";
import type { Catalog } from "./catalog.js";
import { checkNameIsFree, findExactly } from "./resolve.js";
import type { StoreContext } from "./store-context.js";
import { summariesWhere } from "./summaries.js";

/** Checks that `name` is free and runs `take`, both under the lock that guards names. */
export function takeName<T>(context: StoreContext, name: string, forId: string, take: () => T): Promise<T> {
  return holding(lockNames(context.home), () => {
    context.catalog.read((db) => checkNameIsFree(db, name, forId, context.scope));
    return take();
  });
}

export const checkNameIsFreeNow = (context: StoreContext, name: string): void =>
  context.catalog.read((db) => checkNameIsFree(db, name, undefined, context.scope));

/** Whether no session in reach has this name or id. Throws if permissions hide a transcript. */
export function isNameFree({ home, catalog }: StoreContext, name: string): boolean {
  if (findExactly(catalog, name).length > 0) return false;
  for (const { id } of catalog.read((db) => summariesWhere(db, "WHERE NOT readable")))
    checkReadable(home, id);
  return true;
}

/** Names that could be meant as an id prefix. A shorter name would match some id by chance. */
const LIKE_AN_ID = /^[\w-]{4,}$/;

/** Warns if a new name is also the prefix of exactly one session's id, since the name now takes priority. */
export function warnIfShadowing(home: Home, catalog: Catalog, name: string): void {
  if (catalog.reach.exact || !LIKE_AN_ID.test(name)) return;
  const starts = "BETWEEN ?1 AND ?1 || char(0x10ffff)";
  const from = `(SELECT id FROM sessions WHERE id ${starts} OR source_id ${starts} LIMIT 2)`;
  const [only, another] = catalog.read((db) => db.column<string>("id", from, name));
  if (only === undefined || another !== undefined) return;
  home.warn({
    code: "name",
    message: `"${name}" now names a new session, and is no longer short for session ${only}. To write to that one, give its whole id. Deleting or renaming the new one frees the short form.`,
  });
}

/**
 * Returns the sessions with duplicate names, oldest first. Duplicates arise when two machines choose the same
 * name. The result includes sessions in different scopes, although their names do not clash.
 */
export const sessionsSharingNames = (db: Database): Summary[] =>
  summariesWhere(
    db,
    "WHERE name IN (SELECT name FROM sessions WHERE name IS NOT NULL GROUP BY name HAVING count(*) > 1) ORDER BY created, id",
  );
