/** Choosing sessions, for lists and searches alike. */
import type { Database, Value } from "./sqlite.js";

export interface Filter {
  /** Whether a session that was created at `createdAt` in `workdir` is in the project. Missing for all projects. */
  project?(workdir: string, createdAt: string): boolean;
  archived: boolean | "both";
  /** True for roots only. A child whose parent is not in the store is one, or nothing would lead to it. */
  roots: boolean;
  parentId?: string;
  profile?: string;
  group?: string;
  source?: string;
}

export interface Chosen {
  /** Newest first. */
  ids: string[];
  /** How many more pass the filter, but in other projects. */
  elsewhere: number;
}

export function choose(
  db: Database,
  filter: Filter,
  sort: "updated" | "created" = "updated",
  among?: string[],
): Chosen {
  const tests: [sql: string, value: Value | undefined][] = [
    ["archived = ?", filter.archived === "both" ? undefined : Number(filter.archived)],
    ["(parent_id IS NULL OR parent_id NOT IN (SELECT id FROM sessions)) = ?", filter.roots ? 1 : undefined],
    ["parent_id = ?", filter.parentId],
    ["profile = ?", filter.profile],
    ["grp = ?", filter.group],
    ["source = ?", filter.source],
    ["id IN (SELECT value FROM json_each(?))", among && JSON.stringify(among)],
  ];
  const used = tests.flatMap(([sql, value]) => (value === undefined ? [] : [{ sql, value }]));
  const where = ["1", ...used.map((test) => test.sql)].join(" AND ");
  const rows = db.column<[id: string, workdir: string | null, created: string]>(
    "json_array(id, workdir, created)",
    `(SELECT id, workdir, created FROM sessions WHERE ${where} ORDER BY ${sort} DESC, id DESC)`,
    ...used.map((test) => test.value),
  );
  const { project } = filter;
  const here = project
    ? rows.filter(([, workdir, created]) => workdir !== null && project(workdir, created))
    : rows;
  return { ids: here.map(([id]) => id), elsewhere: rows.length - here.length };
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
