/** Names that several sessions have, as when two machines each chose the same one. */
import type { Summary } from "../model/summary.js";
import type { Database } from "../storage/sqlite.js";
import { summariesWhere } from "./summaries.js";

/** Oldest first. Some may be in different scopes, where the same name is no clash. */
export const sessionsSharingNames = (db: Database): Summary[] =>
  summariesWhere(
    db,
    "WHERE name IN (SELECT name FROM sessions WHERE name IS NOT NULL GROUP BY name HAVING count(*) > 1) ORDER BY created, id",
  );
