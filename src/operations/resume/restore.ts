/** Rebuilds an agent's own session files from the store, in the place where the agent looks for them. */
import { basename, dirname, join } from "node:path";
import type { Agent } from "../../agents/agent.js";
import type { SessionToWrite } from "../../agents/writer.js";
import { familyOf } from "../../catalog/find-session.js";
import { TurnlogError } from "../../model/errors.js";
import type { Json } from "../../model/json.js";
import type { Summary } from "../../model/summary.js";
import { gist } from "../../model/text.js";
import { storedSource } from "../../sessions/record-source.js";
import { requireTranscript } from "../../sessions/transcript.js";
import type { Environment } from "../../workspaces/environment.js";
import { recognize } from "../import/detect.js";
import { filesOf } from "../import/discover.js";
import { keptSource } from "../import/kept-lines.js";
import { Segments } from "../import/segments.js";
import { SiblingFiles } from "../import/sibling-files.js";
import { type ForeignSource, idOf } from "../import/source.js";
import { catchUp, type Destination } from "./catch-up.js";

/** Finds an agent's copies of a session in databases, `lastPath` and paths with the start of `sourceId`. */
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

/** Validates the agent's id for a session. It is untrusted, and becomes a file name and an argument. */
function checkedId({ id, sourceId }: Summary): string {
  if (sourceId && /^\w[\w-]{0,127}$/.test(sourceId)) return sourceId;
  const message = `Session ${id} cannot be put back: its id in its agent, "${gist(sourceId ?? "", 60)}", is not fit to name a file. Move it to another agent, or fork it and move the fork.`;
  throw new TurnlogError("bad_input", message, { hint: "resume-in" });
}

export const asWritten = (session: Summary, workdir: string, parent?: Summary): SessionToWrite => ({
  id: checkedId(session),
  parentId: parent && checkedId(parent),
  workdir,
  createdAt: new Date(Date.parse(session.createdAt) || 0),
  title: session.agentTitle ?? session.title ?? "",
  profile: session.profile ?? undefined,
  formerNames: session.sourcePath ? [basename(session.sourcePath)] : [],
  sourcePath: session.sourcePath ?? undefined,
});

/** Whether any of the agent's transcript was imported. A hook can create a session without importing any. */
async function hasEntries(
  { context: { home }, agent }: Destination,
  { id, messages }: Summary,
): Promise<boolean> {
  if (messages > 0) return true;
  const { reader } = await agent.reader();
  const kept = keptSource(home, reader, requireTranscript(home, id), storedSource(home, id).blobs);
  for (const _ of kept.lines({ stem: id, isChild: false, putBeside: () => true })) return true;
  return false;
}

/** Writes one session back to its agent. Returns false if its destination already exists. */
async function putBack(
  { context: { home }, agent, writer, host }: Destination,
  { id }: Summary,
  given: SessionToWrite,
): Promise<boolean> {
  const { reader } = await agent.reader();
  const records = storedSource(home, id);
  const kept = keptSource(home, reader, requireTranscript(home, id), records.blobs);
  const written = { ...given, formerNames: [...kept.names] };
  const path = writer.pathOf(written, host);
  const session = {
    stem: written.id,
    isChild: written.parentId !== undefined,
    putBeside: (relative: string, text: string) => host.create(join(dirname(path), relative), [text]),
  };
  function* lines(): Generator<Json> {
    for (const each of kept.lines(session)) if ("line" in each && !each.dropped) yield each.line;
  }
  if (!reader.segments) return writer.put(lines(), written, host);
  // This agent may split a session across files (segments) that refer to each other by byte offset. Rebuilt
  // lines have different offsets, so the segments are merged into one file.
  const segments = new Segments(home, reader, reader.segments, new SiblingFiles().of(path));
  const flattened = segments.flattened(written.id, kept);
  return writer.put(flattened ?? lines(), written, host);
}

/** Restores the descendants that the agent lacks, and brings those that it has up to date. */
export async function restoreSubagents(destination: Destination, session: Summary): Promise<void> {
  const { context, agent, writer, workdir } = destination;
  const family = (await familyOf(context, session.id)).filter(
    ({ source, sourceId }) => source === agent.id && sourceId !== null,
  );
  const children = family.slice(1).map((child) => {
    const parent = family.find(({ id }) => id === child.parentId) ?? session;
    return [child, asWritten(child, workdir, parent)] as const;
  });
  for (const [child, place] of children) {
    const copies = await findSources(context, agent, child.id, place.id);
    const there = copies.find(
      ({ path }) => writer.resumesAnywhere || path === writer.pathOf(place, destination.host),
    );
    if (there) await catchUp(destination, there, copies, false);
    else if (await hasEntries(destination, child)) await putBack(destination, child, place);
  }
}

/**
 * Restores a session and its descendants. The session itself is written last, so that it cannot be resumed
 * while incomplete, unless the agent needs parents to be written first.
 */
export async function restore(destination: Destination, session: Summary): Promise<void> {
  const { agent, writer, host, workdir } = destination;
  if (!(await hasEntries(destination, session)))
    throw new TurnlogError(
      "not_found",
      `Session ${session.id} cannot be put back: ${agent.name} does not have it, and its conversation was never imported.`,
    );
  const written = asWritten(session, workdir);
  const putRoot = async () => {
    if (!(await putBack(destination, session, written))) throw placeTaken(writer.pathOf(written, host));
  };
  if (writer.parentsFirst) await putRoot();
  await restoreSubagents(destination, session);
  if (!writer.parentsFirst) await putRoot();
}

export const placeTaken = (path: string): TurnlogError =>
  new TurnlogError(
    "conflict",
    `${path} is there already, and is not this session. It was left as it is. Move it away, and try again.`,
  );
