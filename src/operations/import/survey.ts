/** Scans every agent's history for files that changed since the last sync. */

import { statSync } from "node:fs";
import { join } from "node:path";
import { type Reader, versionOf } from "../../agents/reader.js";
import { databaseStamp, stampOf } from "../../storage/watch.js";
import { type AgentFiles, type History, historyOf } from "./discover.js";
import { companionsVersion, type SiblingFiles } from "./sibling-files.js";
import type { SyncCache } from "./sync-cache.js";

/** One agent's files, and the counts of what the sync has imported from them so far. */
export interface AgentTally {
  history: History;
  /** The agent's reader. It may be absent if the agent has no files. */
  reader?: Reader;
  /** The ids of the stored sessions that the agent still has. */
  ids: Set<string>;
  counts: { created: number; updated: number; records: number; corrected: number };
}

export interface StaleFile {
  path: string;
  reader: Reader;
  tally: AgentTally;
  size: number;
  mtimeMs: number;
  /** The file's change marker. Absent if the sync cache has no entry for the file. */
  stamp?: string;
}

export class SourceSurvey {
  readonly cache: SyncCache;
  readonly siblings: SiblingFiles;
  readonly tallies: AgentTally[] = [];
  /** Files to import, newest first, so that recent sessions are searchable before the sync ends. */
  readonly stale: StaleFile[] = [];
  readonly unreadable: AgentFiles["unreadable"] = [];

  constructor(cache: SyncCache, siblings: SiblingFiles, agents: (AgentFiles & { reader?: Reader })[]) {
    this.cache = cache;
    this.siblings = siblings;
    cache.keepOnly(new Set(agents.flatMap(({ files }) => files)));
    for (const agent of agents) {
      const { reader, files, unreadable } = agent;
      const counts = { created: 0, updated: 0, records: 0, corrected: 0 };
      const tally = { history: historyOf(agent), reader, ids: new Set<string>(), counts };
      this.tallies.push(tally);
      this.unreadable.push(...unreadable);
      if (reader) for (const path of files) this.#check(path, reader, tally);
    }
    this.stale.sort((a, b) => b.mtimeMs - a.mtimeMs);
  }

  /** The total size of the files that the sync cache has no entry for. */
  get newBytes(): number {
    return this.stale.reduce((sum, { stamp, size }) => sum + (stamp === undefined ? size : 0), 0);
  }

  /** Returns the non-empty files that no sync has read as they are now. */
  unread(): StaleFile[] {
    return this.stale.filter(
      ({ path, size, stamp }) => size > 0 && (stamp === undefined || !this.cache.isRead(path, stamp)),
    );
  }

  /** Returns the agents that `unread` belong to, with the number of files of each. */
  waiting(unread: StaleFile[]): History[] {
    return this.tallies.flatMap((agent) => {
      const files = unread.filter(({ tally }) => tally === agent).length;
      return files > 0 ? [{ ...agent.history, files }] : [];
    });
  }

  /** Returns a string that changes when the file, its companion files or the reader's version changes. */
  stamp(path: string, reader: Reader): string {
    const own = `${versionOf(reader)}:${reader.database ? databaseStamp(path) : stampOf(path)}`;
    if (!reader.companions) return own;
    const file = this.siblings.of(path);
    const beside = reader.companionFiles?.(file).map((name) => stampOf(join(path, "..", name)));
    return `${own}${beside?.join() ?? companionsVersion({ reader, file }) ?? ""}`;
  }

  #check(path: string, reader: Reader, tally: AgentTally): void {
    try {
      const stamp = this.cache.knows(path) ? this.stamp(path, reader) : undefined;
      const ids = stamp === undefined ? undefined : this.cache.recall(path, stamp);
      if (!ids) {
        const { size, mtimeMs } = statSync(path);
        this.stale.push({ path, reader, tally, size, mtimeMs, stamp });
      }
      for (const id of ids ?? []) tally.ids.add(id);
    } catch (error) {
      this.unreadable.push({ path, error });
    }
  }
}
