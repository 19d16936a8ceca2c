/** Whether an agent still has a session. */

import type { Agent } from "../agents/agent.js";
import { recognize } from "../import/detect.js";
import { filesOf } from "../import/discover.js";
import { SiblingFiles } from "../import/sibling-files.js";
import { type ForeignSource, idOf } from "../import/source.js";
import type { Environment } from "../workspaces/environment.js";

/** The agent's own copies of a session. Only the files that could be it are opened: databases, and those with its id in their path. */
export async function findSources(
  { home, env, places }: Environment,
  agent: Agent,
  id: string,
  sourceId: string,
  lastPath?: string | null,
): Promise<ForeignSource[]> {
  const { reader } = await agent.reader();
  const siblings = new SiblingFiles();
  const sources: ForeignSource[] = [];
  for (const path of filesOf(agent, env, places.userHome)?.files ?? []) {
    if (!reader.database && path !== lastPath && !path.includes(sourceId.slice(0, 8))) continue;
    const found = await recognize(home, path, siblings, agent.id);
    const held = found.kind === "database" ? found.sessions : found.kind === "foreign" ? [found] : [];
    sources.push(...held.filter((source) => idOf(source) === id));
  }
  return sources;
}
