/** Importing what is new from every agent on this machine. */
import { setTimeout as sleep } from "node:timers/promises";
import { checkCount, explaining } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import { companionsVersion } from "../sync/feed.js";
import { type AgentFiles, agentFiles } from "../sync/histories.js";
import { type Failure, Intake } from "../sync/intake.js";
import { Memo } from "../sync/memo.js";
import { Neighbours } from "../sync/neighbours.js";
import { idOf, notATranscript, recognize } from "../sync/source.js";
import { databaseStamp, stampOf } from "../sync/stamp.js";
import { warningOnce } from "../sync/warning-once.js";
import type { Context } from "./context.js";
import { updateIndex } from "./searching.js";

/** While one file waits for the disk, the next is parsed. */
const FILES_AT_ONCE = 8;
const SAVE_EVERY_FILES = 500;

export interface SyncOptions {
  /** False leaves the indexing to the next search. */
  index?: boolean;
}

export interface WatchOptions extends SyncOptions {
  /** The pause between looks. 2000 unless given. */
  intervalMs?: number;
  signal?: AbortSignal;
}

export interface History {
  /** As a session's `source` has it, and as people say it. */
  source: string;
  name: string;
  /** Where it was looked for. */
  places: string[];
  files: number;
}

export interface Synced {
  /** Every agent that was looked for. `sessions` is how many of those that it still has are here. */
  agents: (History & { sessions: number; created: number; updated: number; records: number })[];
  /** What could not be imported. The rest was, and the next sync tries these again. */
  failed: Failure[];
}

type Tally = Omit<Synced["agents"][0], "sessions"> & { ids: Set<string> };

const historyOf = ({ importer, name, places, files }: AgentFiles): History => ({
  source: importer.source,
  name,
  places,
  files: files.length,
});

export const histories = (context: Context): History[] =>
  agentFiles(context.env, context.places.userHome)
    .map(historyOf)
    .filter(({ files }) => files > 0);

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

async function pass(context: Context, home: Home, memo: Memo): Promise<Synced> {
  const intake = new Intake(home, await context.settings());
  const neighbours = new Neighbours();
  const agents = agentFiles(context.env, context.places.userHome);
  memo.keepOnly(new Set(agents.flatMap(({ files }) => files)));

  const tallies: Tally[] = [];
  const stale: { path: string; stamp: string; tally: Tally }[] = [];
  for (const agent of agents) {
    const { importer } = agent;
    const tally = { ...historyOf(agent), ids: new Set<string>(), created: 0, updated: 0, records: 0 };
    tallies.push(tally);
    for (const { path, error } of agent.unreadable) intake.fail(path, error);
    for (const path of agent.files) {
      try {
        const beside = importer.companions && companionsVersion({ importer, file: neighbours.of(path) });
        const stamp = (importer.database ? databaseStamp(path) : stampOf(path)) + (beside ?? "");
        const ids = memo.recall(path, stamp);
        if (!ids) stale.push({ path, stamp, tally });
        for (const id of ids ?? []) tally.ids.add(id);
      } catch (error) {
        intake.fail(path, error);
      }
    }
  }

  const take = async ({ path, stamp, tally }: (typeof stale)[0]) => {
    const found = await recognize(home, path, neighbours);
    // An agent creates its file a moment before it writes to it.
    if (found.kind === "unknown" && found.empty) return;
    if (found.kind === "unknown" || found.kind === "turnlog")
      throw notATranscript({ ...found, kind: "unknown" });
    const sources = found.kind === "database" ? found.sessions : [found];
    const { outcomes, whole } = await intake.gather(sources);
    for (const { id, added, created } of outcomes) {
      tally.ids.add(id);
      tally.records += added;
      if (added > 0) tally[created ? "created" : "updated"]++;
    }
    if (whole) memo.note(path, stamp, sources.map(idOf));
  };
  let done = 0;
  try {
    await severalAtOnce(stale, async (file) => {
      await intake.attempt(file.path, () => take(file));
      context.progress("Syncing")(++done, stale.length);
      if (done % SAVE_EVERY_FILES === 0) memo.save();
    });
  } finally {
    memo.save();
  }
  return {
    agents: tallies.map(({ ids, ...tally }) => ({ ...tally, sessions: ids.size })),
    failed: intake.failed.toSorted((a, b) => (a.path < b.path ? -1 : 1)),
  };
}

export async function sync(context: Context, options: SyncOptions): Promise<Synced> {
  const synced = await pass(context, context.home, new Memo(context.home));
  if (options.index !== false) updateIndex(context);
  return synced;
}

/**
 * It looks instead of subscribing. A look is a `stat` for each file, needs no watch for each of thousands
 * of folders, works on any file system, and finds an agent that was installed since.
 */
export async function* watch(context: Context, options: WatchOptions): AsyncGenerator<Synced> {
  const { intervalMs = 2000, signal } = options;
  checkCount("intervalMs", intervalMs);
  const home = warningOnce(context.home);
  const memo = await explaining(() => new Memo(home));
  let failing: Set<string> | undefined;
  while (!signal?.aborted) {
    const { agents, failed } = await explaining(() => pass(context, home, memo));
    const fresh = failed.filter(({ path }) => !failing?.has(path));
    const grew = !failing || agents.some(({ records }) => records > 0);
    failing = new Set(failed.map(({ path }) => path));
    if (grew && options.index !== false) await explaining(() => updateIndex(context));
    if (grew || fresh.length > 0) yield { agents, failed: fresh };
    await sleep(intervalMs, undefined, { signal }).catch((error) => {
      if (!signal?.aborted) throw error;
    });
  }
}
