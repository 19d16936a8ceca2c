/** All that is unknown in the store's imported sessions, and in the agents' databases on this machine. */

import { loadReaders } from "../agents/registry.js";
import type { Unknown } from "../agents/unknown.js";
import { explained, TurnlogError } from "../model/errors.js";
import type { Summary } from "../model/summary.js";
import { readRecords, transcriptFile } from "../sessions/transcript.js";
import { withoutWarnings } from "../storage/home.js";
import type { Environment } from "../workspaces/environment.js";
import { recognize } from "./detect.js";
import { agentFiles } from "./discover.js";
import { Drift, unknownKinds } from "./drift.js";
import { SiblingFiles } from "./sibling-files.js";

/** A file that cannot be read is the business of the sync or the check that reports it. */
async function ifReadable(look: () => void | Promise<void>): Promise<void> {
  try {
    await look();
  } catch (error) {
    if (!(explained(error) instanceof TurnlogError)) throw error;
  }
}

export async function findUnknown(
  { home, env, places }: Environment,
  sessions: Summary[],
): Promise<Unknown[]> {
  const [drift, quiet] = [new Drift(), withoutWarnings(home)];
  const readers = new Map((await loadReaders()).map((reader) => [reader.source, reader]));
  for (const { id, format, source, sourceId, rereadAt } of sessions) {
    const reader = readers.get(source);
    if (!reader || sourceId === null) continue;
    await ifReadable(() => {
      const kinds: string[] = [];
      for (const record of readRecords(quiet, transcriptFile(home, id, format), rereadAt ?? 0)) {
        // A message that was appended here is not the agent's.
        if (record.type === "message" && !record.src) continue;
        for (const kind of unknownKinds(reader, record)) kinds.push(kind);
        if (record.type === "cursor") drift.noteKinds(reader, record, kinds.splice(0));
      }
    });
  }
  for (const { agent, files } of agentFiles(env, places.userHome)) {
    for (const path of readers.get(agent.id)?.database ? files : []) {
      await ifReadable(async () => {
        const found = await recognize(quiet, path, new SiblingFiles());
        if (found.kind === "database") drift.noteTables(found.source, found.unknownTables);
      });
    }
  }
  return drift.all();
}
