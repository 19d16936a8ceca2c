/**
 * The one session filter, for lists, searches, usage, prunes, pushes and pulls. To add a filter, add an entry
 * to `FILTERS`. Its option, its flag and its effect on all six follow from that entry.
 */

import { existsSync } from "node:fs";
import { isWholeId } from "../model/ids.js";
import { isPlainObject } from "../model/json.js";
import {
  anyOf,
  boolean,
  checkPeriod,
  choice,
  Option,
  type OptionsOf,
  SINCE,
  text,
  UNTIL,
  valuesOf,
} from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { Database, type Value } from "../storage/sqlite.js";
import type { Registry } from "../workspaces/registry.js";
import { idAt, presentPath, readRegistry, registryFor } from "../workspaces/registry.js";
import { isWithin, realPath } from "../workspaces/root.js";
import { writeRow } from "./refresh.js";
import { resolveSession } from "./resolve.js";
import { SUMMARY_TABLES } from "./schema.js";
import type { StoreContext } from "./store-context.js";

/** A condition on the table `sessions s`: its SQL, then the values of its parameters. */
export type Condition = [sql: string, ...values: Value[]];

/** The latest time that can be compared. Times are compared as text, which needs four-digit years. */
const LAST_TIME = Date.UTC(9999, 11, 31);
const IN_LIST = "IN (SELECT value FROM json_each(?))";
const HAS_FIELD = `EXISTS (SELECT 1 FROM json_each(s.summary, '$.metadata') held, json_each(json_array(json(?))) wanted
  WHERE held.key = ? AND held.type = wanted.type AND held.atom IS wanted.atom)`;

const joined = (conditions: Condition[], word: "AND" | "OR"): Condition => [
  `(${conditions.map(([sql]) => sql).join(` ${word} `) || "1"})`,
  ...conditions.flatMap(([, ...values]) => values),
];

function isAnyOf(column: string, given: string | readonly string[]): Condition {
  const tests = valuesOf(given).map((value): Condition => [`${column} = ?`, value]);
  return joined(tests, "OR");
}

/** Builds the condition that the model name in `column` contains any of `models`, ignoring case. */
export const modelCondition = (column: string, models: string | readonly string[]): Condition =>
  joined(
    valuesOf(models).map((model) => [`instr(lower(${column}), lower(?)) > 0`, model]),
    "OR",
  );

const hasUsed = (kind: "model" | "branch", [sql, ...values]: Condition): Condition => [
  `EXISTS (SELECT 1 FROM used u WHERE u.id = s.id AND kind = '${kind}' AND ${sql})`,
  ...values,
];

type Scalar = string | number | boolean | null;

const metadataOption = new Option<Record<string, Scalar>>({
  expected: "an object of strings, numbers, booleans or nulls",
  accepts: (given) =>
    isPlainObject(given) &&
    Object.values(given).every((value) => value !== undefined && Object(value) !== value),
});

const define = <Given>(
  option: Option<Given>,
  where: (given: Given, context: StoreContext) => Condition | Promise<Condition>,
) => ({ option, where });

const FILTERS = {
  /** True for archived sessions only, false for the others only, or "both". */
  archived: define(
    choice([true, false, "both"])
      .flag("--archived", "archived sessions only")
      .flag("--all", "archived sessions too", "both"),
    (archived) => (archived === "both" ? ["1"] : ["archived = ?", Number(archived)]),
  ),
  /** Leaves out child sessions, except one whose parent is not in the store: nothing else leads to it. */
  roots: define(
    boolean().flag("--roots", "leave out child sessions").flag("--no-roots", "take in child sessions", false),
    (roots) => [roots ? "is_root = 1" : "1"],
  ),
  children: define(
    anyOf(text()).flag("--children S", "the children of S, whatever the other filters"),
    async (parents, context) => {
      // Outside a scope, a whole id is not looked up, since the parent may be only on a remote, or deleted.
      const idOf = async (parent: string) =>
        isWholeId(parent) && !context.scope ? parent : (await resolveSession(context.catalog, parent)).id;
      return isAnyOf("parent_id", await Promise.all(valuesOf(parents).map(idOf)));
    },
  ),
  profile: define(anyOf(text()).flag("--profile P", "the sessions of one kind of agent"), (profiles) =>
    isAnyOf("profile", profiles),
  ),
  group: define(anyOf(text()).flag("--group GROUP", "the members of a context group"), (groups) =>
    isAnyOf("grp", groups),
  ),
  source: define(
    anyOf(text()).flag(
      "--source AGENT",
      "the sessions from one agent, such as codex, or turnlog for its own",
    ),
    (sources) => isAnyOf("source", sources),
  ),
  /** The sessions whose metadata has each of these fields, with that value. */
  metadata: define(metadataOption, (fields) =>
    joined(
      Object.entries(fields).map(([key, value]) => [HAS_FIELD, JSON.stringify(value), key]),
      "AND",
    ),
  ),
  model: define(
    anyOf(text()).flag("--model M", "the sessions that used a model with M in its name"),
    (models) => hasUsed("model", modelCondition("u.name", models)),
  ),
  /** Matches a git branch named in the session's imported entries, or in its file checkpoints. */
  branch: define(
    anyOf(text()).flag("--branch B", "the sessions that worked on a git branch"),
    async (branches, context) => {
      const checkpointed = (await import("./ledger-branches.js")).checkpointedBranches(context);
      const ids = [...checkpointed].flatMap(([id, names]) =>
        valuesOf(branches).some((name) => names.includes(name)) ? id : [],
      );
      return joined(
        [hasUsed("branch", isAnyOf("u.name", branches)), [`s.id ${IN_LIST}`, JSON.stringify(ids)]],
        "OR",
      );
    },
  ),
  /** The sessions that were still going at this time or later. */
  since: define(SINCE, (since) => ["updated >= ?", since.toISOString()]),
  /** The sessions that began before this time. */
  until: define(UNTIL, (until) => [
    "created < ?",
    new Date(Math.min(until.getTime(), LAST_TIME)).toISOString(),
  ]),
};

type FilterName = keyof typeof FILTERS;

export const PROJECT_OPTIONS = {
  allProjects: boolean().flag("--all-projects", "the sessions of every project").excludes("project", "repo"),
  /** A folder in the project, or its workspace id. */
  project: anyOf(text()).flag("--project, --workdir PATH|ID", "the sessions of that project"),
};

export const FILTER_OPTIONS = {
  ...PROJECT_OPTIONS,
  repo: boolean().flag("--repo", "the sessions of every worktree and clone of this repository"),
  ...(Object.fromEntries(Object.entries(FILTERS).map(([name, { option }]) => [name, option])) as {
    [Name in keyof typeof FILTERS]: (typeof FILTERS)[Name]["option"];
  }),
};

export type SessionFilter = OptionsOf<typeof FILTER_OPTIONS>;

/** A project: the folders under its root, except those in another project nested there. */
export interface Project {
  /** Its workspace's id, if it has one. */
  id: string | null;
  path: string;
  /** The project's root and, with the `repo` option, its repository's checkouts. */
  roots: string[];
  /** The paths whose project depends on when they were recorded, such as one that a project moved from. */
  dependOnTime: string[];
  /** Whether `folder` is in the project. `time` is when the path was recorded, to allow for later moves. */
  includes(folder: string, time?: string): boolean;
}

async function findProject(
  context: StoreContext,
  given: string | undefined,
  repo: boolean | undefined,
  onRemote: Registry["checkouts"],
): Promise<Project> {
  const known = given === undefined ? undefined : readRegistry(context.home).paths.get(given);
  const folder = known ?? context.path(given);
  // A project that is gone, or was on another machine, is known only by the path in its sessions.
  const gone = !existsSync(folder);
  const root = gone ? realPath(folder) : context.rootOf(folder);
  const registry = await registryFor(context.home, root);
  registry.checkouts.push(...onRemote);
  const repository = repo
    ? (await import("../workspaces/repository.js")).Repository.of(context, root, registry)
    : undefined;
  const checkouts = repository?.folders ?? [];
  const isInRoot = (path: string) =>
    isWithin(path, root) && (gone || path === root || context.rootOf(path) === root);
  const verdicts = new Map<string, boolean>();
  return {
    id: idAt(registry, root) ?? null,
    path: root,
    roots: [root, ...checkouts],
    dependOnTime: [...registry.moves.map(({ from }) => from), ...checkouts],
    includes(folder, time) {
      const path = time === undefined ? folder : presentPath(registry, folder, time);
      const verdict = verdicts.get(path) ?? isInRoot(path);
      verdicts.set(path, verdict);
      return verdict || repository?.prefixOf(path, time) !== undefined;
    },
  };
}

/** Builds the condition for a project. Each candidate folder is checked against the file system once. */
function projectCondition(db: Database, { roots, dependOnTime, includes }: Project): Condition {
  const workdirs = db.column<string>(
    "workdir",
    "(SELECT DISTINCT workdir FROM json_each(?) CROSS JOIN sessions ON workdir BETWEEN value AND value || char(0x10ffff))",
    JSON.stringify([...roots, ...dependOnTime]),
  );
  const moved = workdirs.filter((workdir) => dependOnTime.some((from) => isWithin(workdir, from)));
  const inPlace = JSON.stringify(workdirs.filter((workdir) => !moved.includes(workdir) && includes(workdir)));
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

/** A `SessionFilter` whose names and paths have been looked up. */
export interface Filter {
  /** The projects whose sessions pass. Undefined means all projects. */
  projects: Project[] | undefined;
  conditions: Partial<Record<FilterName | "scope" | "ids", Condition>>;
}

/** An operation's defaults for the filter options that its caller leaves out. */
export interface FilterDefaults {
  allProjects: boolean;
  archived: false | "both";
  roots: boolean;
}

export const EVERY_SESSION: FilterDefaults = { allProjects: true, archived: "both", roots: false };

export async function resolveFilter(
  context: StoreContext,
  given: SessionFilter,
  defaults: FilterDefaults,
  /** Checkouts that only a remote knows of yet, for `repo`. */
  onRemote: Registry["checkouts"] = [],
): Promise<Filter> {
  checkPeriod(given);
  const { children, project, repo, archived = defaults.archived, roots = defaults.roots } = given;
  const options: SessionFilter =
    children === undefined ? { ...given, archived, roots } : { children, allProjects: true };
  const conditions: Filter["conditions"] =
    context.scope === undefined ? {} : { scope: ["scope = ?", context.scope] };
  for (const name of Object.keys(FILTERS) as FilterName[]) {
    if (options[name] === undefined) continue;
    const condition = await FILTERS[name].where(options[name] as never, context);
    if (condition[0] !== "1") conditions[name] = condition;
  }
  const everywhere =
    options.allProjects ??
    (project === undefined && !repo && (defaults.allProjects || context.scope !== undefined));
  const projects = everywhere
    ? undefined
    : await Promise.all(valuesOf(project).map((each) => findProject(context, each, repo, onRemote)));
  return { projects, conditions };
}

export const onlyIds = (filter: Filter, ids: string[]): Filter => ({
  ...filter,
  conditions: { ...filter.conditions, ids: [`s.id ${IN_LIST}`, JSON.stringify(ids)] },
});

/** Whether the filter may leave any session out. */
export const narrows = ({ projects, conditions }: Filter): boolean =>
  projects !== undefined || Object.values(conditions).some(Boolean);

/** Builds the `FROM` clause, over `sessions s`, for the sessions that pass the filter and are in `among`. */
function passing(db: Database, { projects, conditions }: Filter, among?: string[]): Condition {
  const inEach = projects?.map((project) => projectCondition(db, project));
  const inProject = inEach && joined(inEach, "OR");
  const all = [inProject, ...Object.values(conditions)].filter((each) => each !== undefined);
  const [where, ...values] = joined(all, "AND");
  return among
    ? [`json_each(?) CROSS JOIN sessions s ON s.id = value WHERE ${where}`, JSON.stringify(among), ...values]
    : [`sessions s WHERE ${where}`, ...values];
}

/** Filters sessions that are not in the index, such as those on a remote. Returns the ids that pass. */
export function chooseAmong(summaries: Summary[], filter: Filter): Set<string> {
  if (!narrows(filter) || summaries.length === 0) return new Set(summaries.map(({ id }) => id));
  const db = new Database(":memory:");
  try {
    for (const [name, columns] of Object.entries(SUMMARY_TABLES))
      db.exec(`CREATE TABLE ${name} (${columns})`);
    db.exec("CREATE INDEX children ON sessions (parent_id)");
    for (const summary of summaries) writeRow(db, { id: summary.id, summary });
    return new Set(choose(db, filter));
  } finally {
    db.close();
  }
}

export const SORT_ORDERS = ["updated", "created"] as const;
export type SortOrder = (typeof SORT_ORDERS)[number];
export const SORT = choice(SORT_ORDERS).flag("--sort BY", "newest first by this time");

/** Returns the ids of the sessions that pass the filter, newest first. */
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

/** Returns up to `limit` places of the sessions that pass the filter and come after `after`, newest first. */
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

/** Returns the ids of a session's descendants, parents before their children. */
export function descendantIds(db: Database, id: string): string[] {
  const found = new Set([id]);
  for (const parent of found) {
    const children = "(SELECT id FROM sessions WHERE parent_id = ? ORDER BY created, id)";
    for (const child of db.column<string>("id", children, parent)) found.add(child);
  }
  return [...found].slice(1);
}
