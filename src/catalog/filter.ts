/** Choosing sessions, for lists and searches alike. */

import type { Database, Value } from "../storage/sqlite.js";
import { isWithin } from "../workspaces/root.js";

export interface Filter {
  /** Missing for all projects. */
  project?: ProjectFilter;
  archived: boolean | "both";
  /** True for roots only. A child whose parent is not in the store is one, or nothing would lead to it. */
  roots: boolean;
  scope?: string;
  /** Each of these fields must be in the session's metadata, with this value. */
  metadata?: Record<string, string | number | boolean | null>;
  parentId?: string;
  profile?: string;
  group?: string;
  source?: string;
  /** Only these sessions. */
  ids?: string[];
  /** In milliseconds. A session passes if it was updated at or after `since`, and created before `until`. */
  since?: number;
  until?: number;
  /** A part of the name of any model that it used, in any case. */
  model?: string;
  /** `checkpointed` are the sessions that a ledger places on the branch. */
  branch?: { name: string; checkpointed: string[] };
}

export interface ProjectFilter {
  /** The project's folder, or every worktree of its repository. */
  roots: string[];
  /** The folders that projects have moved from. A session in one is in the project, or not, by its age. */
  movedFrom: string[];
  includes(workdir: string, createdAt: string): boolean;
}

export type SortOrder = "updated" | "created";

/** SQL, and the values of its parameters. */
export type Test = [sql: string, ...values: Value[]];

/** Times are compared as text, which holds only for years of four digits. */
const LAST_TIME = Date.UTC(9999, 11, 31);

const IN_LIST = "IN (SELECT value FROM json_each(?))";

const HAS_FIELD = `EXISTS (SELECT 1 FROM json_each(s.summary, '$.metadata') held, json_each(json_array(json(?))) wanted
  WHERE held.key = ? AND held.type = wanted.type AND held.atom IS wanted.atom)`;

/** Only the file system knows which folders are in a project, so it is asked once for each that could be. */
function projectTest(db: Database, { roots, movedFrom, includes }: ProjectFilter): Test {
  const workdirs = db.column<string>(
    "workdir",
    "(SELECT DISTINCT workdir FROM json_each(?) CROSS JOIN sessions ON workdir BETWEEN value AND value || char(0x10ffff))",
    JSON.stringify([...roots, ...movedFrom]),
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

/** Whether the model in this column is one that `Filter.model` asks for. */
export const modelTest = (column: string, model: string): Test => [
  `instr(lower(${column}), lower(?)) > 0`,
  model,
];

function useTests({ since, until, model, branch }: Filter): Test[] {
  const used = (kind: string, test: string) =>
    `EXISTS (SELECT 1 FROM used u WHERE u.id = s.id AND kind = '${kind}' AND ${test})`;
  const tests: Test[] = [];
  if (since !== undefined) tests.push(["updated >= ?", new Date(since).toISOString()]);
  if (until !== undefined) tests.push(["created < ?", new Date(Math.min(until, LAST_TIME)).toISOString()]);
  if (model !== undefined) {
    const [test, ...values] = modelTest("u.name", model);
    tests.push([used("model", test), ...values]);
  }
  if (branch) {
    const test = `(${used("branch", "u.name = ?")} OR s.id ${IN_LIST})`;
    tests.push([test, branch.name, JSON.stringify(branch.checkpointed)]);
  }
  return tests;
}

/** The `FROM` clause, over `sessions s`, for those that pass the filter, out of `among` or else out of all. */
export function passing(db: Database, filter: Filter, among?: string[]): Test {
  const { project, archived, roots, parentId, profile, group, source } = filter;
  const equal = {
    archived: archived === "both" ? undefined : Number(archived),
    is_root: roots ? 1 : undefined,
    scope: filter.scope,
    parent_id: parentId,
    profile,
    grp: group,
    source,
  };
  const tests = Object.entries(equal).flatMap(([column, value]): Test[] =>
    value === undefined ? [] : [[`${column} = ?`, value]],
  );
  for (const [key, value] of Object.entries(filter.metadata ?? {}))
    tests.push([HAS_FIELD, JSON.stringify(value), key]);
  if (project) tests.push(projectTest(db, project));
  if (filter.ids) tests.push([`s.id ${IN_LIST}`, JSON.stringify(filter.ids)]);
  tests.push(...useTests(filter));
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
  { sort = "updated", among }: { sort?: SortOrder; among?: string[] } = {},
): string[] {
  const [from, ...values] = passing(db, filter, among);
  const ordered = `(SELECT s.id FROM ${from} ORDER BY ${sort} DESC, s.id DESC)`;
  return db.column<string>("id", ordered, ...values);
}

/** A session's place in a list: its time, and its id. */
export type ListPlace = [time: string, id: string];

/** The places of the sessions that pass the filter and come after `after`, newest first. */
export function choosePage(
  db: Database,
  filter: Filter,
  sort: SortOrder,
  limit: number,
  after?: ListPlace,
): ListPlace[] {
  const [from, ...values] = passing(db, filter);
  const later = after ? `AND (${sort}, s.id) < (?, ?)` : "";
  const ordered = `(SELECT ${sort} AS time, s.id FROM ${from} ${later} ORDER BY ${sort} DESC, s.id DESC LIMIT CAST(? AS INTEGER))`;
  return db.column<ListPlace>("json_array(time, id)", ordered, ...values, ...(after ?? []), limit);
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
