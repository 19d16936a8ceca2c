/** One look at every agent's history, which finds the files that have changed without opening a transcript. */

import { statSync } from "node:fs";
import { join } from "node:path";
import { type Reader, versionOf } from "../../agents/reader.js";
import { databaseStamp, stampOf } from "../../storage/watch.js";
import { type AgentFiles, type History, historyOf } from "./discover.js";
import { companionsVersion, type SiblingFiles } from "./sibling-files.js";
import type { SyncCache } from "./sync-cache.js";

/** What a sync has found of one agent, and what it has imported so far. */
export interface AgentTally {
  history: History;
  /** An agent with no files and no sessions here needs none. */
  reader?: Reader;
  /** Of the sessions that the agent still has, those that are here. */
  ids: Set<string>;
  counts: { created: number; updated: number; records: number; corrected: number };
}

export interface StaleFile {
  path: string;
  reader: Reader;
  tally: AgentTally;
  size: number;
  mtimeMs: number;
  /** Absent if the file has never been read. */
  stamp?: string;
}

export class SourceSurvey {
  readonly cache: SyncCache;
  readonly siblings: SiblingFiles;
  readonly tallies: AgentTally[] = [];
  /** Newest first, so that this week's sessions can be searched while the rest are still on their way. */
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

  /** The size of the files that have never been read. */
  get newBytes(): number {
    return this.stale.reduce((sum, { stamp, size }) => sum + (stamp === undefined ? size : 0), 0);
  }

  /** The agents that have files to read, and how many. An empty file has nothing in it yet. */
  waiting(): History[] {
    const unread = this.stale.filter(
      ({ path, size, stamp }) => size > 0 && (stamp === undefined || !this.cache.isRead(path, stamp)),
    );
    return this.tallies.flatMap((agent) => {
      const files = unread.filter(({ tally }) => tally === agent).length;
      return files > 0 ? [{ ...agent.history, files }] : [];
    });
  }

  /** Changes with the file, with what its reader takes from beside it, and with the reader's version. */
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
