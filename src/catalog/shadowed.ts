import type { Home } from "../storage/home.js";
import type { Catalog } from "./catalog.js";

/** A shorter name is the start of some id by chance. */
const LIKE_AN_ID = /^[\w-]{4,}$/;

/** An exact name wins over the start of an id, so a new name can take a reference away from another session. */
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
