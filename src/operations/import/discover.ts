/** Finds each agent's transcripts on this machine by file name, without opening them. */

import { readdirSync, statSync } from "node:fs";
import { sep } from "node:path";
import type { Agent } from "../../agents/agent.js";
import type { Discovery } from "../../agents/discovery.js";
import { AGENTS } from "../../agents/registry.js";
import type { Env } from "../../config/settings.js";
import { errno } from "../../model/errors.js";
import { ifPresent } from "../../storage/files.js";

export interface AgentFiles {
  agent: Agent;
  places: string[];
  files: string[];
  /** The folders that could not be listed. */
  unreadable: { path: string; error: unknown }[];
}

export interface History {
  /** The agent's id, as in a session's `source`. */
  source: string;
  name: string;
  /** The paths that were searched. Paths that contain transcripts come first. */
  places: string[];
  files: number;
}

export const historyOf = ({ agent, places, files }: AgentFiles): History => ({
  source: agent.id,
  name: agent.name,
  places,
  files: files.length,
});

/** Collects transcripts. Follows symlinks, since people move large folders. `depth` ends a symlink loop. */
function walk(history: Discovery, folder: string, below: string, depth: number, found: AgentFiles): void {
  try {
    const entries = ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
    const names = history.successor && new Set(entries.map(({ name }) => name));
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const { name } = entry;
      const path = folder + sep + name;
      const kind = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
      if (kind?.isDirectory() && depth > 0 && history.folders?.test(below + name) !== false)
        walk(history, path, `${below}${name}/`, depth - 1, found);
      if (!kind?.isFile() || !history.pattern.test(below + name)) continue;
      const successor = history.successor?.(name) ?? name;
      if (successor === name || !names?.has(successor)) found.files.push(path);
    }
  } catch (error) {
    if (errno(error) === undefined) throw error;
    found.unreadable.push({ path: folder, error });
  }
}

/** Finds an agent's transcripts. Returns undefined for an agent that has no known history location. */
export function filesOf(agent: Agent, env: Env, userHome: string): AgentFiles | undefined {
  const { history } = agent;
  if (!history) return undefined;
  const places = history.places(env, userHome);
  const found: AgentFiles = { agent, places, files: [], unreadable: [] };
  for (const place of places) {
    const kind = kindOf(place);
    if (kind === "file") found.files.push(place);
    else if (kind === "folder") walk(history, place, "", history.depth, found);
  }
  const isUsed = (place: string) =>
    Number(found.files.some((path) => path === place || path.startsWith(place + sep)));
  return {
    ...found,
    places: places.toSorted((a, b) => isUsed(b) - isUsed(a)),
    files: [...new Set(found.files)],
  };
}

export const agentFiles = (env: Env, userHome: string): AgentFiles[] =>
  AGENTS.flatMap((agent) => filesOf(agent, env, userHome) ?? []);

/** A path that cannot be examined counts as a folder, so that listing it fails and reports the error. */
function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && (stats.isFile() ? "file" : "folder");
  } catch (error) {
    if (errno(error) === undefined) throw error;
    return "folder";
  }
}
