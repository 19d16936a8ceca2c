import { existsSync } from "node:fs";
import type { Summary } from "../model/summary.js";
import type { Environment } from "../workspaces/environment.js";
import { isWithin } from "../workspaces/root.js";
import type { Agent } from "./agent.js";
import { agentById } from "./registry.js";

const quoted = (word: string) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * The id and the folder come from a file that anyone may have written. Quotes make a word of nearly
 * anything. What they cannot hold in every shell, or what would pass for an option, gives no command.
 */
const isQuotable = (word: string) => !/^-|^$|\p{Cc}|\\(?:['\\]|$)/u.test(word);

export function agentsCommand({ resume }: Agent, sourceId: string, workdir: string | null): string {
  const there = workdir !== null && isQuotable(workdir) ? `cd ${quoted(workdir)} && ` : "";
  return `${there}${resume} ${quoted(sourceId)}`;
}

/** Each agent's folders, which a list would otherwise work out again for every row. */
const folders = new WeakMap<Environment, Map<Agent, string[]>>();

function foldersOf(agent: Agent, environment: Environment): string[] {
  const known = folders.get(environment) ?? new Map<Agent, string[]>();
  const found = known.get(agent) ?? agent.history?.places(environment.env, environment.places.userHome) ?? [];
  folders.set(environment, known.set(agent, found));
  return found;
}

/** Whether the file that a session was read from lay in its agent's own folders, and is gone from there. */
const isLost = (agent: Agent, path: string | null, environment: Environment): boolean =>
  path !== null && foldersOf(agent, environment).some((place) => isWithin(path, place)) && !existsSync(path);

/**
 * The agent's own command while that works, and else turnlog's, which first puts the session back. `moved` says
 * that the project is no longer where the agent knew it. A subagent is resumed by its parent, and not by a person.
 */
export function resumeCommand(session: Summary, moved: boolean, environment: Environment): string | null {
  const { id, source, sourceId, sourcePath, parentId, workdir, masked } = session;
  const agent = agentById(source);
  if (!agent?.resume || masked || sourceId === null || parentId !== null || !isQuotable(sourceId))
    return null;
  if (agent.resumable?.test(sourcePath ?? "") === false) return null;
  const needsUs = agent.writer && isQuotable(id) && (moved || isLost(agent, sourcePath, environment));
  return needsUs ? `turnlog --resume ${quoted(id)}` : agentsCommand(agent, sourceId, workdir);
}
