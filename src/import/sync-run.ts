/** One look at every agent's history, which imports the files that have changed. */

import { statSync } from "node:fs";
import { join } from "node:path";
import { type Reader, versionOf } from "../agents/reader.js";
import type { Unknown } from "../agents/unknown.js";
import type { Settings } from "../config/settings.js";
import { databaseStamp, stampOf } from "../storage/file-stamps.js";
import type { Home } from "../storage/home.js";
import { idOf, notATranscript, recognize } from "./detect.js";
import { type AgentFiles, type History, historyOf } from "./discover.js";
import { companionsVersion } from "./feed.js";
import { type Failure, ImportRun } from "./import-run.js";
import { SiblingFiles } from "./sibling-files.js";
import type { SyncCache } from "./sync-cache.js";

/** While one file waits for the disk, the next is parsed. */
const FILES_AT_ONCE = 8;

export interface Synced {
  /** Every agent that was looked for. `sessions` is how many of those that it still has are here, and `corrected` how many an older turnlog had misread. */
  agents: (History & {
    sessions: number;
    created: number;
    updated: number;
    records: number;
    corrected: number;
  })[];
  /** What the new entries hold that turnlog does not understand. */
  unknown: Unknown[];
  /** What could not be imported. The rest was, and the next sync tries these again. */
  failed: Failure[];
}

type Tally = Omit<Synced["agents"][0], "sessions"> & { ids: Set<string> };

/** An agent with no files and no sessions here needs no reader. */
type ReadableFiles = AgentFiles & { reader?: Reader };

interface Stale {
  path: string;
  reader: Reader;
  tally: Tally;
  size: number;
  mtimeMs: number;
  /** Absent if the file has never been read. */
  stamp?: string;
}

/** When it throws, nothing is still running. */
async function severalAtOnce<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const queue = items.toReversed();
  const lane = async () => {
    try {
      for (let item = queue.pop(); item; item = queue.pop()) await work(item);
    } finally {
      queue.length = 0;
    }
  };
  const results = await Promise.allSettled(Array.from({ length: FILES_AT_ONCE }, lane));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

export class SyncRun {
  readonly #home: Home;
  readonly #cache: SyncCache;
  readonly #importRun: ImportRun;
  readonly #siblings = new SiblingFiles();
  readonly #readers = new Map<Tally, Reader | undefined>();
  readonly #stale: Stale[] = [];

  /** Finds what has changed, without opening a transcript. */
  constructor(home: Home, settings: Settings, cache: SyncCache, agents: ReadableFiles[]) {
    this.#home = home;
    this.#cache = cache;
    this.#importRun = new ImportRun(home, settings);
    cache.keepOnly(new Set(agents.flatMap(({ files }) => files)));
    for (const agent of agents) this.#survey(agent);
    // Newest first, so that this week's sessions can be searched while the rest are still on their way.
    this.#stale.sort((a, b) => b.mtimeMs - a.mtimeMs);
  }

  /** Whether the files that have never been read come to this much. */
  hasAtLeast(bytes: number): boolean {
    return (
      this.#stale.reduce((sum, { path, size }) => sum + (this.#cache.knows(path) ? 0 : size), 0) >= bytes
    );
  }

  /** The agents that have files to read, and how many. An empty file has nothing in it yet. */
  waiting(): History[] {
    const unread = this.#stale.filter(
      ({ path, size, stamp }) => size > 0 && (stamp === undefined || !this.#cache.isRead(path, stamp)),
    );
    return [...this.#readers.keys()].flatMap((agent) => {
      const { ids, created, updated, records, corrected, ...history } = agent;
      const files = unread.filter(({ tally }) => tally === agent).length;
      return files > 0 ? [{ ...history, files }] : [];
    });
  }

  async run(
    onProgress: (done: number, total: number) => void,
    outdated: (reader: Reader) => string[],
    written?: (id: string) => void,
  ): Promise<Synced> {
    let done = 0;
    try {
      await this.#correctAll(outdated);
      await severalAtOnce(this.#stale, async (file) => {
        await this.#importRun.attempt(file.path, () => this.#take(file, written));
        onProgress(++done, this.#stale.length);
      });
    } finally {
      this.#cache.save();
    }
    return {
      agents: Array.from(this.#readers.keys(), ({ ids, ...tally }) => ({ ...tally, sessions: ids.size })),
      unknown: this.#importRun.reportUnknown(),
      failed: this.#importRun.failed.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
    };
  }

  /** `outdated` gives the sessions that an older version of a reader imported, whether or not their files are still there. */
  async #correctAll(outdated: (reader: Reader) => string[]): Promise<void> {
    for (const [tally, reader] of this.#readers) {
      if (!reader?.lineOf) continue;
      await severalAtOnce(outdated(reader), async (id) => {
        await this.#importRun.attempt(`session ${id}`, async () => {
          if (await this.#importRun.correct(reader, id)) tally.corrected++;
        });
      });
    }
  }

  #survey(agent: ReadableFiles): void {
    const { reader } = agent;
    const tally = {
      ...historyOf(agent),
      ids: new Set<string>(),
      created: 0,
      updated: 0,
      records: 0,
      corrected: 0,
    };
    this.#readers.set(tally, reader);
    for (const { path, error } of agent.unreadable) this.#importRun.fail(path, error);
    if (!reader) return;
    for (const path of agent.files) {
      try {
        const stamp = this.#cache.knows(path) ? this.#stamp(path, reader) : undefined;
        const ids = stamp === undefined ? undefined : this.#cache.recall(path, stamp);
        if (!ids) {
          const { size, mtimeMs } = statSync(path);
          this.#stale.push({ path, reader, tally, size, mtimeMs, stamp });
        }
        for (const id of ids ?? []) tally.ids.add(id);
      } catch (error) {
        this.#importRun.fail(path, error);
      }
    }
  }

  #stamp(path: string, reader: Reader): string {
    const own = `${versionOf(reader)}:${reader.database ? databaseStamp(path) : stampOf(path)}`;
    if (!reader.companions) return own;
    const file = this.#siblings.of(path);
    const beside = reader.companionFiles?.(file).map((name) => stampOf(join(path, "..", name)));
    return `${own}${beside?.join() ?? companionsVersion({ reader, file }) ?? ""}`;
  }

  async #take({ path, reader, tally }: Stale, written?: (id: string) => void): Promise<void> {
    const stamp = this.#stamp(path, reader);
    const found = await recognize(this.#home, path, this.#siblings, reader.source);
    // An agent creates its file a moment before it writes to it, and an editor keeps one for every chat that was opened.
    if (found.kind === "unknown" && found.empty) return this.#cache.note(path, stamp, []);
    if (found.kind === "unknown" || found.kind === "turnlog")
      throw notATranscript({ ...found, kind: "unknown" });
    const sources = found.kind === "database" ? found.sessions : [found];
    const { outcomes, whole } = await this.#importRun.gather(found);
    for (const { id, added, created, corrected } of outcomes) {
      if (corrected) tally.corrected++;
      tally.ids.add(id);
      tally.records += added;
      if (added === 0) continue;
      tally[created ? "created" : "updated"]++;
      written?.(id);
    }
    if (whole) this.#cache.note(path, stamp, sources.map(idOf));
  }
}
