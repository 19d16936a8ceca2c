/**
 * Which workspace is where. The store maps a real path to an id, and a path that matches wins. The marker
 * in `.turnlog/` matters only when the path that its id was last at is gone: then the project has moved.
 * A copy or a second worktree finds the old path still there, and gets an id of its own.
 */

import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { errno, messageOf } from "../model/errors.js";
import { randomHex } from "../model/ids.js";
import { asArray, asString, tryParse } from "../model/json.js";
import { storedNames } from "../secrets/names.js";
import { ifPresent, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { workspaceLayout } from "../storage/layout.js";
import { makeOwnFolder } from "../storage/own-folder.js";
import { recordFacts, type StoreFact, storeRecords } from "../storage/store-log.js";
import { isWithin } from "./root.js";

export interface Registry {
  /** By id. */
  paths: Map<string, string>;
  /** The ids whose path another workspace has taken. */
  displaced: Set<string>;
  moves: { from: string; to: string; time: string }[];
  /** By id: where a workspace whose ledger was pulled is on its own machine. Only a relink puts it to use here. */
  pulled: Map<string, string>;
  /** By session: the machine that it was pulled from. */
  machines: Map<string, string>;
  /** Gives a real path as the registry has it, with any secret that was scrubbed masked. */
  storedName(path: string): string;
}

export function readRegistry(home: Home): Registry {
  const registry: Registry = {
    paths: new Map(),
    displaced: new Set(),
    moves: [],
    pulled: new Map(),
    machines: new Map(),
    storedName: storedNames(home),
  };
  for (const record of storeRecords(home)) {
    if (record.type === "pulled") {
      for (const id of record.sessions ?? []) registry.machines.set(id, record.machine);
      if (record.workspace) registry.pulled.set(record.workspace.id, record.workspace.path);
    }
    if (record.type !== "workspace") continue;
    // A workspace that is put at a path takes it from any that was there.
    for (const [id, path] of record.from ? registry.paths : [])
      if (path === record.path && registry.paths.delete(id)) registry.displaced.add(id);
    registry.paths.set(record.id, record.path);
    if (record.from) registry.moves.push({ from: record.from, to: record.path, time: record.time });
  }
  return registry;
}

export const newWorkspaceId = (): string => randomHex(6);

export const idAt = (registry: Registry, root: string): string | undefined => {
  // Until a scrub that has begun reaches store.log, the path there is still the real one.
  const stored = registry.storedName(root);
  return [...registry.paths].findLast(([, path]) => path === stored || path === root)?.[0];
};

/** Where a folder that was at `path` at the time `when` is now. */
export function presentPath(registry: Registry, path: string, when: string): string {
  return registry.moves.reduce(
    (now, { from, to, time }) => (when <= time && isWithin(now, from) ? to + now.slice(from.length) : now),
    path,
  );
}

function readMarker(root: string): string | undefined {
  const { marker } = workspaceLayout(root);
  const stats = ifPresent(() => lstatSync(marker));
  return stats?.isFile() && stats.size < 100 ? readFileSync(marker, "utf8").trim() : undefined;
}

/** Where the project at `root` is on another machine, if its checkpoints were pulled and await a relink. */
export function pulledFrom(registry: Registry, root: string): string | undefined {
  const waiting = [...registry.pulled].filter(([id]) => !registry.paths.has(id));
  return waiting.find(([id, path]) => path === root || id === readMarker(root))?.[1];
}

function moveTo(home: Home, registry: Registry, root: string): StoreFact | undefined {
  const id = idAt(registry, root) ? undefined : readMarker(root);
  if (!id) return undefined;
  const from = registry.paths.get(id);
  const path = registry.storedName(root);
  if (from) return existsSync(from) ? undefined : { type: "workspace", id, path, from };
  // A ledger that the store knows nothing of: damage has taken the record of where it belongs.
  const isAccountedFor = registry.displaced.has(id) || registry.pulled.has(id);
  const lost = /^[0-9a-f]+$/.test(id) && !isAccountedFor && existsSync(home.paths.ledger(id));
  return lost ? { type: "workspace", id, path } : undefined;
}

/** The registry, after recording the move if the workspace at `root` has come from somewhere else. */
export async function registryFor(home: Home, root: string): Promise<Registry> {
  const registry = readRegistry(home);
  if (!moveTo(home, registry, root)) return registry;
  await recordFacts(home, () => [moveTo(home, readRegistry(home), root) ?? []].flat());
  return readRegistry(home);
}

/**
 * The id of the workspace at `root`, which gets one if it has none. Every hook asks, so the answer is kept
 * beside the ledger, and holds for as long as `store.log` does not change.
 */
export async function registerWorkspace(home: Home, root: string): Promise<string> {
  const log = statSync(home.paths.storeLog, { throwIfNoEntry: false });
  const lookup = JSON.stringify([storedNames(home)(root), log?.size, log?.mtimeMs]);
  const marked = readMarker(root);
  const isId = marked !== undefined && /^[0-9a-f]+$/.test(marked);
  if (isId && ifPresent(() => readFileSync(home.paths.lookup(marked), "utf8")) === lookup) return marked;
  const id = await registerAfresh(home, root);
  if (id === marked)
    writeAtomically(home.paths.lookup(id), lookup, { flush: false, staging: home.paths.staging });
  return id;
}

async function registerAfresh(home: Home, root: string): Promise<string> {
  let id = idAt(await registryFor(home, root), root) ?? "";
  if (!id) {
    await recordFacts(home, () => {
      const raced = idAt(readRegistry(home), root);
      id = raced ?? newWorkspaceId();
      return raced ? [] : [{ type: "workspace", id, path: storedNames(home)(root) }];
    });
  }
  try {
    if (readMarker(root) !== id && makeOwnFolder(home, root)) {
      writeAtomically(workspaceLayout(root).marker, `${id}\n`, { flush: false });
    }
  } catch (error) {
    if (errno(error) === undefined) throw error;
    const message = `Could not mark ${root} (${messageOf(error)}). If it is moved, turnlog will not notice.`;
    home.warn({ code: "skipped", message });
  }
  return id;
}

/** The workspaces that have this folder in `.turnlog`. One that a repository has made a link is not turnlog's. */
export function workspacesWith(home: Home, inner: "artifacts" | "handoffs", others: string[] = []): string[] {
  return [...new Set([...readRegistry(home).paths.values(), ...others])].filter((root) => {
    const paths = workspaceLayout(root);
    return [paths.folder, paths[inner]].every((path) => ifPresent(() => lstatSync(path))?.isDirectory());
  });
}

/**
 * Whether nothing leads to a workspace's ledger any more. One that has only lost its record is found again from
 * its project, which is the one at `here` or where it was last looked up.
 */
export function isStranded(home: Home, registry: Registry, id: string, here: string): boolean {
  if (registry.paths.has(id) || registry.displaced.has(id) || registry.pulled.has(id)) return false;
  const [last] = asArray(tryParse(ifPresent(() => readFileSync(home.paths.lookup(id), "utf8")) ?? ""));
  return ![here, asString(last) ?? here].some((root) => !idAt(registry, root) && readMarker(root) === id);
}
