/** Finding sessions, and bringing their summaries up to the minute. */

import { existsSync } from "node:fs";
import { checkChoice, checkCount, checkDate, TurnlogError } from "../model/errors.js";
import { isObject } from "../model/json.js";
import type { Summary } from "../model/summary.js";
import { runningSessions } from "../sessions/session-lock.js";
import { transcriptFile } from "../sessions/transcript.js";
import { PACKED } from "../storage/packed-log.js";
import { idAt, presentPath, readRegistry, registryFor } from "../workspaces/registry.js";
import { isWithin, realPath, workspaceRoot } from "../workspaces/root.js";
import { cursorAt, placeOf } from "./cursor.js";
import { choosePage, countSessions, descendantIds, type Filter } from "./filter.js";
import { resolveSession } from "./resolve.js";
import type { StoreContext } from "./store-context.js";
import { summariesOf, warnOfDamage } from "./summaries.js";

export const TIMES = ["updated", "created"] as const;

export interface SessionFilter {
  /** A folder in the project, or its workspace id. */
  project?: string;
  allProjects?: boolean;
  /** Widens the project to all the worktrees of its git repository. */
  repo?: boolean;
  /** True for archived sessions only. By default they are left out. */
  archived?: boolean | "both";
  /** Whether to leave out child sessions. */
  roots?: boolean;
  /** Only the children of this session, whatever the other filters say. */
  children?: string;
  profile?: string;
  group?: string;
  source?: string;
  /** Sessions whose metadata has each of these fields, with that value. */
  metadata?: Filter["metadata"];
  /** Sessions that were still going at this time or later. */
  since?: Date;
  /** Sessions that began before this time. */
  until?: Date;
  /** Sessions that at any time used a model with this in its name, in any case. */
  model?: string;
  /** Sessions that were at any time on this git branch, by their agent's entries or their checkpoints. */
  branch?: string;
}

export interface ListOptions extends SessionFilter {
  sort?: "updated" | "created";
  /** 100 unless given. */
  limit?: number;
  /** From the page before. */
  cursor?: string | null;
}

export interface Listing {
  /** Newest first. */
  sessions: Summary[];
  /** How many pass the filter, including those beyond the limit. */
  total: number;
  /** Gives the next page; null at the end. */
  cursor: string | null;
  /** How many more there are in other projects. */
  elsewhere: number;
  /** The workspace that was listed; null for all of them. */
  project: { id: string | null; path: string } | null;
}

/** Adds what the index cannot know: who is running, and where the store and the projects are now. */
export async function upToDate(context: StoreContext, summaries: Summary[]): Promise<Summary[]> {
  const { home } = context;
  const [running, registry] = [await runningSessions(home), readRegistry(home)];
  return summaries.map((summary) => {
    const workdir = summary.workdir && presentPath(registry, summary.workdir, summary.createdAt);
    return {
      ...summary,
      status: running.has(summary.id) ? "running" : summary.status,
      resume: context.resumeCommand({ ...summary, workdir }, workdir !== summary.workdir, context),
      machine: registry.machines.get(summary.id) ?? null,
      workdir,
      transcript: transcriptFile(home, summary.id, summary.format).path + (summary.packed ? PACKED : ""),
    };
  });
}

export async function findSession(
  context: StoreContext,
  reference: string,
  inFull = false,
): Promise<Summary> {
  const found = await resolveSession(context.catalog, reference, inFull);
  return (await upToDate(context, [found]))[0] ?? found;
}

export const summariesById = (context: StoreContext, ids: string[]): Promise<Summary[]> =>
  upToDate(
    context,
    context.catalog.readChecked((db) => summariesOf(db, ids)),
  );

/** A session, then its descendants. */
export function familyOf(context: StoreContext, id: string): Promise<Summary[]> {
  return upToDate(
    context,
    context.catalog.readChecked((db) => summariesOf(db, [id, ...descendantIds(db, id)])),
  );
}

const worktreeAround = (context: StoreContext, folder: string) =>
  workspaceRoot(folder, context.places.userHome, [".git"]);

async function projectScope(context: StoreContext, { project, repo }: SessionFilter) {
  const known = project === undefined ? undefined : readRegistry(context.home).paths.get(project);
  const folder = known ?? context.path(project);
  // A project that is gone, or was on another machine, is known only by the path in its sessions.
  const gone = !existsSync(folder);
  const root = gone ? realPath(folder) : context.rootOf(folder);
  const registry = await registryFor(context.home, root);
  const worktrees =
    repo && !gone
      ? (await import("../checkpoints/git/worktrees.js")).worktreesOf(worktreeAround(context, root))
      : [];
  const inWorktree = (path: string) =>
    worktrees.some(
      (top) => isWithin(path, top) && (!existsSync(top) || worktreeAround(context, path) === top),
    );
  const verdicts = new Map<string, boolean>();
  const includes = (workdir: string, createdAt: string) => {
    const path = presentPath(registry, workdir, createdAt);
    const verdict =
      verdicts.get(path) ??
      ((isWithin(path, root) && (gone || path === root || context.rootOf(path) === root)) ||
        inWorktree(path));
    verdicts.set(path, verdict);
    return verdict;
  };
  const filter = { roots: [root, ...worktrees], movedFrom: registry.moves.map(({ from }) => from), includes };
  return { filter, project: { id: idAt(registry, root) ?? null, path: root } };
}

async function branchFilter({ home, catalog }: StoreContext, name: string): Promise<Filter["branch"]> {
  const { checkpointedOn } = await import("./ledger-branches.js");
  return { name, checkpointed: catalog.read((db) => checkpointedOn(home, db, name), { writes: true }) };
}

function checkFilter(options: SessionFilter): void {
  const { since, until } = options;
  checkDate("since", since);
  checkDate("until", until);
  if (since && until && since > until) throw new TurnlogError("bad_usage", '"since" is later than "until".');
  for (const field of ["model", "branch"] as const) {
    if (options[field] !== undefined && (typeof options[field] !== "string" || options[field] === ""))
      throw new TurnlogError("bad_usage", `"${field}" must be a name.`);
  }
  const { metadata = {} } = options;
  if (
    !isObject(metadata) ||
    Object.values(metadata).some((value) => value === undefined || Object(value) === value)
  )
    throw new TurnlogError(
      "bad_usage",
      '"metadata" must be an object of strings, numbers, booleans or nulls.',
    );
  if (options.allProjects && options.repo)
    throw new TurnlogError("bad_usage", 'Give "repo" or "allProjects", not both.');
}

export async function toFilter(
  context: StoreContext,
  options: SessionFilter,
  defaults: { allProjects: boolean; roots: boolean },
): Promise<{ filter: Filter; project: Listing["project"] }> {
  checkFilter(options);
  if (options.children !== undefined) {
    const parent = await resolveSession(context.catalog, options.children);
    return {
      filter: { archived: "both", roots: false, scope: context.scope, parentId: parent.id },
      project: null,
    };
  }
  if (options.project === "") throw new TurnlogError("bad_usage", '"project" is empty. Name a folder.');
  if (options.allProjects && options.project !== undefined)
    throw new TurnlogError("bad_usage", 'Give "project" or "allProjects", not both.');
  const everywhere =
    options.allProjects ??
    (options.project === undefined && !options.repo && (defaults.allProjects || context.scope !== undefined));
  const scope = everywhere ? undefined : await projectScope(context, options);
  const { archived = false, roots = defaults.roots, profile, group, source, model } = options;
  const [since, until] = [options.since?.getTime(), options.until?.getTime()];
  const branch = options.branch === undefined ? undefined : await branchFilter(context, options.branch);
  return {
    filter: {
      project: scope?.filter,
      scope: context.scope,
      metadata: options.metadata,
      archived,
      roots,
      profile,
      group,
      source,
      since,
      until,
      model,
      branch,
    },
    project: scope?.project ?? null,
  };
}

export async function listSessions(context: StoreContext, options: ListOptions): Promise<Listing> {
  const { sort = "updated", limit = 100 } = options;
  checkCount("limit", limit, 0);
  checkChoice("sort", sort, TIMES);
  const after = placeOf(sort, options.cursor);
  const { filter, project } = await toFilter(context, options, { allProjects: false, roots: true });
  const { sessions, ...counts } = context.catalog.read((db) => {
    const [places, total] = [choosePage(db, filter, sort, limit + 1, after), countSessions(db, filter)];
    const [ids, last] = [places.slice(0, limit).map(([, id]) => id), places[limit - 1]];
    const cursor = last && places.length > limit ? cursorAt(sort, last) : null;
    const elsewhere = filter.project ? countSessions(db, { ...filter, project: undefined }) - total : 0;
    // One that has lost its header no longer says which project it is in.
    warnOfDamage(context.home, db, ids);
    return { sessions: summariesOf(db, ids), total, cursor, elsewhere };
  });
  return { sessions: await upToDate(context, sessions), ...counts, project };
}

/** Those of all projects, with children and archived ones. */
export async function everySession(context: StoreContext): Promise<Summary[]> {
  const all = { allProjects: true, archived: "both", roots: false, limit: Number.MAX_SAFE_INTEGER } as const;
  return (await listSessions(context, all)).sessions;
}
