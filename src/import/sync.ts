/** Importing what is new from every agent on this machine. */

import { type Reader, versionOf } from "../agents/reader.js";
import { updateIndex } from "../catalog/search.js";
import type { StoreContext } from "../catalog/store-context.js";
import { importedBefore, oldestReaders } from "../catalog/summaries.js";
import { checkCount, explaining } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import { agentFiles, type History, historyOf } from "./discover.js";
import { SyncCache } from "./sync-cache.js";
import { type Synced, SyncRun } from "./sync-run.js";
import { warningOnce } from "./warn-once.js";

export type { History, Synced };

/** Less than this is indexed in about the time that a thread takes to warm up. */
const SECOND_THREAD_BYTES = 8 * 1024 * 1024;

export interface SyncOptions {
  /** False leaves the indexing to the next search. */
  index?: boolean;
}

export interface WatchOptions extends SyncOptions {
  /** The pause between looks. 2000 unless given. */
  intervalMs?: number;
  signal?: AbortSignal;
}

export const histories = (context: StoreContext): History[] =>
  agentFiles(context.env, context.places.userHome)
    .map(historyOf)
    .filter(({ files }) => files > 0);

/** Only the readers of agents that have files are loaded, and of those that `isNeeded` without any. */
async function survey(
  context: StoreContext,
  home: Home,
  cache: SyncCache,
  isNeeded = (_source: string) => false,
): Promise<SyncRun> {
  return new SyncRun(
    home,
    await context.settings(),
    cache,
    await Promise.all(
      agentFiles(context.env, context.places.userHome).map(async (files) => ({
        ...files,
        ...((files.files.length > 0 || isNeeded(files.agent.id)) && (await files.agent.reader())),
      })),
    ),
  );
}

export const unsynced = async (context: StoreContext): Promise<History[]> =>
  (await survey(context, context.home, new SyncCache(context.home))).waiting();

async function look(
  context: StoreContext,
  home: Home,
  cache: SyncCache,
  { index = true }: SyncOptions,
): Promise<Synced> {
  const oldest = context.catalog.read(oldestReaders);
  const pass = await survey(context, home, cache, (source) => oldest.has(source));
  const outdated = (reader: Reader) =>
    (oldest.get(reader.source) ?? Number.POSITIVE_INFINITY) < versionOf(reader)
      ? context.catalog.read((db) => importedBefore(db, reader.source, versionOf(reader)))
      : [];
  const run = (written?: (id: string) => void) => pass.run(context.progress("Syncing"), outdated, written);
  const synced =
    index && pass.hasAtLeast(SECOND_THREAD_BYTES)
      ? await (await import("./background-index.js")).indexInBackground(
          home,
          context.progress("Indexing"),
          run,
        )
      : await run();
  if (index) cache.indexOnce(() => updateIndex(context));
  return synced;
}

export async function sync(context: StoreContext, options: SyncOptions): Promise<Synced> {
  const synced = await look(context, context.home, new SyncCache(context.home), options);
  // Transcripts that were edited by hand, or by an older turnlog, have no mark.
  if (options.index !== false) context.catalog.read(() => {}, { check: "known" });
  const olderThanDays = (await context.settings()).pack.afterDays;
  if (olderThanDays) await (await import("../upkeep/pack.js")).pack(context, { olderThanDays }, true);
  return synced;
}

/**
 * It looks instead of subscribing. A look is a `stat` for each file, needs no watch for each of thousands
 * of folders, works on any file system, and finds an agent that was installed since.
 */
export async function* watch(context: StoreContext, options: WatchOptions): AsyncGenerator<Synced> {
  const { intervalMs = 2000, signal } = options;
  checkCount("intervalMs", intervalMs);
  const home = warningOnce(context.home);
  const cache = await explaining(() => new SyncCache(home));
  let failing: Set<string> | undefined;
  while (!signal?.aborted) {
    const { agents, unknown, failed } = await explaining(() => look(context, home, cache, options));
    const fresh = failed.filter(({ path }) => !failing?.has(path));
    const grew = !failing || agents.some(({ records, corrected }) => records + corrected > 0);
    failing = new Set(failed.map(({ path }) => path));
    if (grew || fresh.length > 0) yield { agents, unknown, failed: fresh };
    const { setTimeout: sleep } = await import("node:timers/promises");
    await sleep(intervalMs, undefined, { signal }).catch((error) => {
      if (!signal?.aborted) throw error;
    });
  }
}
