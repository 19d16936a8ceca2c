/** Imports what an agent has added to one stored session and its subagents. Other sessions are left alone. */

import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Agent } from "../../agents/agent.js";
import { agentById } from "../../agents/registry.js";
import type { StoreContext } from "../../catalog/store-context.js";
import type { Summary } from "../../model/summary.js";
import { recognizeAs } from "./detect.js";
import { filesOf } from "./discover.js";
import { childSources } from "./find-sources.js";
import { hasNothingNew, type ImportOutcome, isImported } from "./import-foreign.js";
import { ImportRun } from "./import-run.js";
import { SiblingFiles } from "./sibling-files.js";
import type { ForeignSource } from "./source.js";

/** How many of the agent's newest files are searched for a session that has not been read from any file. */
const NEWEST_FILES = 10;

const modifiedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Returns the existing files that may hold the session, likeliest first. */
function candidatePaths(context: StoreContext, agent: Agent, { sourcePath }: Summary): string[] {
  if (sourcePath !== null) {
    const name = basename(sourcePath);
    const successor = join(dirname(sourcePath), agent.history?.successor?.(name) ?? name);
    const isFile = (path: string) => statSync(path, { throwIfNoEntry: false })?.isFile();
    return [...new Set([successor, sourcePath])].filter(isFile);
  }
  // A hook created the session at its first prompt, before the agent had saved it.
  return (filesOf(agent, context.env, context.places.userHome)?.files ?? [])
    .map((path) => ({ path, time: Math.max(modifiedAt(path), modifiedAt(`${path}-wal`)) }))
    .sort((a, b) => b.time - a.time)
    .slice(0, NEWEST_FILES)
    .map(({ path }) => path);
}

/** Returns the session's source in the file at `path`, then its subagents' sources. Empty if it is not there. */
async function familyAt(
  { home }: StoreContext,
  path: string,
  { source, sourceId }: Summary,
  siblings: SiblingFiles,
): Promise<ForeignSource[]> {
  const found = await recognizeAs(home, path, siblings, [source]);
  const sources = found?.kind === "database" ? found.sessions : found?.kind === "foreign" ? [found] : [];
  const own = sources.find(({ identity }) => identity.sourceId === sourceId);
  if (!own) return [];
  if (found?.kind === "foreign") return [own, ...(await childSources(home, own, siblings))];
  return [own, ...sources.filter(({ identity }) => identity.parentKey === sourceId)];
}

export async function syncSession(context: StoreContext, reference: string, options: { dryRun?: boolean }) {
  const { home } = context;
  const session = await context.storage.find(reference);
  const agent = session.sourceId === null ? undefined : agentById(session.source);
  if (!agent) return { agents: [], unknown: [], failed: [] };

  const run = new ImportRun(home, context, options);
  const siblings = new SiblingFiles(home);
  let family: ForeignSource[] = [];
  for (const path of candidatePaths(context, agent, session)) {
    await run.attempt(path, async () => {
      family = await familyAt(context, path, session, siblings);
    });
    if (family.length > 0) break;
  }

  const outcomes: ImportOutcome[] = [];
  for (const source of family) {
    const { path, reader, snapshot } = source;
    if (snapshot ? isImported(home, source) : await hasNothingNew(home, path, reader, siblings)) continue;
    await run.attempt(path, async () => {
      outcomes.push(...(await run.take(source, "hook")));
    });
  }
  const places = [...new Set(family.map(({ path }) => path))];
  const tally = {
    source: agent.id,
    name: agent.name,
    places,
    files: places.length,
    sessions: family.length,
    created: outcomes.filter(({ created }) => created).length,
    updated: outcomes.filter(({ created, added }) => !created && added > 0).length,
    records: outcomes.reduce((sum, { added }) => sum + added, 0),
    corrected: outcomes.filter(({ corrected }) => corrected).length,
  };
  return { agents: [tally], unknown: run.reportUnknown(), failed: run.failed };
}
