/** One look at every agent's history, which imports the files that have changed. */
import { statSync } from "node:fs";
import type { Settings } from "../config/settings.js";
import type { Importer } from "../importers/importer.js";
import type { Home } from "../storage/home.js";
import { companionsVersion } from "./feed.js";
import { type AgentFiles, type History, historyOf } from "./histories.js";
import { type Failure, Intake } from "./intake.js";
import type { Memo } from "./memo.js";
import { Neighbours } from "./neighbours.js";
import { idOf, notATranscript, recognize } from "./source.js";
import { databaseStamp, stampOf } from "./stamp.js";

/** While one file waits for the disk, the next is parsed. */
const FILES_AT_ONCE = 8;

export interface Synced {
  /** Every agent that was looked for. `sessions` is how many of those that it still has are here. */
  agents: (History & { sessions: number; created: number; updated: number; records: number })[];
  /** What could not be imported. The rest was, and the next sync tries these again. */
  failed: Failure[];
}

type Tally = Omit<Synced["agents"][0], "sessions"> & { ids: Set<string> };

interface Stale {
  path: string;
  importer: Importer;
  tally: Tally;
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

export class Pass {
  readonly #home: Home;
  readonly #memo: Memo;
  readonly #intake: Intake;
  readonly #neighbours = new Neighbours();
  readonly #tallies: Tally[] = [];
  readonly #stale: Stale[] = [];

  /** Finds what has changed, without opening a transcript. */
  constructor(home: Home, settings: Settings, memo: Memo, agents: AgentFiles[]) {
    this.#home = home;
    this.#memo = memo;
    this.#intake = new Intake(home, settings);
    memo.keepOnly(new Set(agents.flatMap(({ files }) => files)));
    for (const agent of agents) this.#survey(agent);
  }

  /** Whether the files that have never been read come to this much. */
  hasAtLeast(bytes: number): boolean {
    let left = bytes;
    return this.#stale.some(({ path }) => {
      if (this.#memo.knows(path)) return false;
      left -= statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      return left <= 0;
    });
  }

  async run(
    onProgress: (done: number, total: number) => void,
    written?: (id: string) => void,
  ): Promise<Synced> {
    let done = 0;
    try {
      await severalAtOnce(this.#stale, async (file) => {
        await this.#intake.attempt(file.path, () => this.#take(file, written));
        onProgress(++done, this.#stale.length);
      });
    } finally {
      this.#memo.save();
    }
    return {
      agents: this.#tallies.map(({ ids, ...tally }) => ({ ...tally, sessions: ids.size })),
      failed: this.#intake.failed.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
    };
  }

  #survey(agent: AgentFiles): void {
    const { importer } = agent;
    const tally = { ...historyOf(agent), ids: new Set<string>(), created: 0, updated: 0, records: 0 };
    this.#tallies.push(tally);
    for (const { path, error } of agent.unreadable) this.#intake.fail(path, error);
    for (const path of agent.files) {
      try {
        const ids = this.#memo.knows(path) ? this.#memo.recall(path, this.#stamp(path, importer)) : undefined;
        if (!ids) this.#stale.push({ path, importer, tally });
        for (const id of ids ?? []) tally.ids.add(id);
      } catch (error) {
        this.#intake.fail(path, error);
      }
    }
  }

  #stamp(path: string, importer: Importer): string {
    const beside = importer.companions && companionsVersion({ importer, file: this.#neighbours.of(path) });
    return (importer.database ? databaseStamp(path) : stampOf(path)) + (beside ?? "");
  }

  async #take({ path, importer, tally }: Stale, written?: (id: string) => void): Promise<void> {
    const stamp = this.#stamp(path, importer);
    const found = await recognize(this.#home, path, this.#neighbours);
    // An agent creates its file a moment before it writes to it.
    if (found.kind === "unknown" && found.empty) return;
    if (found.kind === "unknown" || found.kind === "turnlog")
      throw notATranscript({ ...found, kind: "unknown" });
    const sources = found.kind === "database" ? found.sessions : [found];
    const { outcomes, whole } = await this.#intake.gather(sources);
    for (const { id, added, created } of outcomes) {
      tally.ids.add(id);
      tally.records += added;
      if (added === 0) continue;
      tally[created ? "created" : "updated"]++;
      written?.(id);
    }
    if (whole) this.#memo.note(path, stamp, sources.map(idOf));
  }
}
