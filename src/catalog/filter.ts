/** Choosing sessions, for lists and searches alike. */

import type { Database, Value } from "../storage/sqlite.js";
import { isWithin } from "../workspaces/root.js";

export interface Filter {
  /** Missing for all projects. */
  project?: ProjectFilter;
  archived: boolean | "both";
  /** True for roots only. A child whose parent is not in the store is one, or nothing would lead to it. */
  roots: boolean;
  parentId?: string;
  profile?: string;
  group?: string;
  source?: string;
}

export interface ProjectFilter {
  root: string;
  /** The folders that projects have moved from. A session in one is in the project, or not, by its age. */
  movedFrom: string[];
  includes(workdir: string, createdAt: string): boolean;
}

export type SortOrder = "updated" | "created";

/** SQL, and the values of its parameters. */
type Test = [sql: string, ...values: Value[]];

const IN_LIST = "IN (SELECT value FROM json_each(?))";

/** Only the file system knows which folders are in a project, so it is asked once for each that could be. */
function projectTest(db: Database, { root, movedFrom, includes }: ProjectFilter): Test {
  const workdirs = db.column<string>(
    "workdir",
    "(SELECT DISTINCT workdir FROM json_each(?) CROSS JOIN sessions ON workdir BETWEEN value AND value || char(0x10ffff))",
    JSON.stringify([root, ...movedFrom]),
  );
  const moved = workdirs.filter((workdir) => movedFrom.some((from) => isWithin(workdir, from)));
  const inPlace = JSON.stringify(
    workdirs.filter((workdir) => !moved.includes(workdir) && includes(workdir, "")),
  );
  if (moved.length === 0) return [`workdir ${IN_LIST}`, inPlace];
  const ids = db
    .column<[string, string, string]>(
      "json_array(id, workdir, created)",
      `sessions WHERE workdir ${IN_LIST}`,
      JSON.stringify(moved),
    )
    .flatMap(([id, workdir, created]) => (includes(workdir, created) ? [id] : []));
  return [`(workdir ${IN_LIST} OR s.id ${IN_LIST})`, inPlace, JSON.stringify(ids)];
}

/** The `FROM` clause for the sessions that pass the filter, out of `among` or else out of all. */
function passing(db: Database, filter: Filter, among?: string[]): Test {
  const { project, archived, roots, parentId, profile, group, source } = filter;
  const equal = {
    archived: archived === "both" ? undefined : Number(archived),
    is_root: roots ? 1 : undefined,
    parent_id: parentId,
    profile,
    grp: group,
    source,
  };
  const tests = Object.entries(equal).flatMap(([column, value]): Test[] =>
    value === undefined ? [] : [[`${column} = ?`, value]],
  );
  if (project) tests.push(projectTest(db, project));
  const [from, ...ids]: Test = among
    ? ["json_each(?) CROSS JOIN sessions s ON s.id = value", JSON.stringify(among)]
    : ["sessions s"];
  const where = ["1", ...tests.map(([sql]) => sql)].join(" AND ");
  return [`${from} WHERE ${where}`, ...ids, ...tests.flatMap(([, ...values]) => values)];
}

/** The ids of the sessions that pass the filter, newest first. */
export function choose(
  db: Database,
  filter: Filter,
  { sort = "updated", among, limit = -1 }: { sort?: SortOrder; among?: string[]; limit?: number } = {},
): string[] {
  const [from, ...values] = passing(db, filter, among);
  const ordered = `(SELECT s.id FROM ${from} ORDER BY ${sort} DESC, s.id DESC LIMIT CAST(? AS INTEGER))`;
  return db.column<string>("id", ordered, ...values, limit);
}

export function countSessions(db: Database, filter: Filter): number {
  const [from, ...values] = passing(db, filter);
  return db.all<{ n: number }>(`SELECT count(*) AS n FROM ${from}`, ...values)[0]?.n ?? 0;
}

/** A session's descendants, parents before their children. */
export function descendantIds(db: Database, id: string): string[] {
  const found = new Set([id]);
  for (const parent of found) {
    const children = "(SELECT id FROM sessions WHERE parent_id = ? ORDER BY created, id)";
    for (const child of db.column<string>("id", children, parent)) found.add(child);
  }
  return [...found].slice(1);
}
