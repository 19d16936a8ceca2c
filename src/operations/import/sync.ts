/** Importing what is new from every agent on this machine. */

import { versionOf } from "../../agents/reader.js";
import type { Unknown } from "../../agents/unknown.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { importedBefore, oldestReaders } from "../../catalog/summaries.js";
import { checkIndexIfDue } from "../../catalog/weekly-check.js";
import { explaining } from "../../model/errors.js";
import { boolean, checkOptions, count, DRY_RUN, type OptionsOf, object } from "../../model/options.js";
import { type Home, warningOnce } from "../../storage/home.js";
import { agentFiles, type History, historyOf } from "./discover.js";
import type { Failure } from "./import-run.js";
import { SiblingFiles } from "./sibling-files.js";
import { SourceSurvey } from "./survey.js";
import { SyncCache } from "./sync-cache.js";
import type { OutdatedSession, SyncJob } from "./sync-run.js";

export type { History };

/** Less than this is indexed in about the time that a thread takes to warm up. */
const SECOND_THREAD_BYTES = 8 * 1024 * 1024;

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

const EVERY_SYNC = {
  /** False leaves the indexing to the next search. */
  index: boolean(),
  /** Lets the weekly check of the index outlive this process, as the command does. */
  detachCheck: boolean(),
};

export const SYNC_OPTIONS = { ...EVERY_SYNC, dryRun: DRY_RUN };
export type SyncOptions = OptionsOf<typeof SYNC_OPTIONS>;

const WATCH_OPTIONS = {
  ...EVERY_SYNC,
  /** The pause between looks. 2000 unless given. */
  intervalMs: count(1),
  signal: object<AbortSignal>(),
};
export type WatchOptions = OptionsOf<typeof WATCH_OPTIONS>;

export const histories = (context: StoreContext): History[] =>
  agentFiles(context.env, context.places.userHome)
    .map(historyOf)
    .filter(({ files }) => files > 0);

/** Only the readers of agents that have files are loaded, and of those that `isNeeded` without any. */
async function surveyAgents(
  context: StoreContext,
  cache: SyncCache,
  isNeeded = (_source: string) => false,
): Promise<SourceSurvey> {
  const agents = agentFiles(context.env, context.places.userHome).map(async (files) => ({
    ...files,
    ...((files.files.length > 0 || isNeeded(files.agent.id)) && (await files.agent.reader())),
  }));
  return new SourceSurvey(cache, new SiblingFiles(context.home), await Promise.all(agents));
}

export const unsynced = async (context: StoreContext): Promise<History[]> =>
  (await surveyAgents(context, new SyncCache(context.home))).waiting();

/** `oldest` has, for each agent, the oldest version of its reader that a session here agrees with. */
const outdatedSessions = (
  context: StoreContext,
  survey: SourceSurvey,
  oldest: Map<string, number>,
): OutdatedSession[] =>
  survey.tallies.flatMap((tally) => {
    const { reader } = tally;
    if (!reader?.lineOf || (oldest.get(reader.source) ?? versionOf(reader)) >= versionOf(reader)) return [];
    const ids = context.catalog.read((db) => importedBefore(db, reader.source, versionOf(reader)));
    return ids.map((id) => ({ id, reader, tally }));
  });

/** Most syncs find nothing new, and so do not load the importer. */
async function importChanges(
  context: StoreContext,
  job: Pick<SyncJob, "home" | "survey" | "outdated" | "dryRun">,
  index: boolean,
): Promise<Omit<Synced, "agents">> {
  const { home, survey, outdated } = job;
  if (survey.stale.length + survey.unreadable.length + outdated.length === 0)
    return { unknown: [], failed: [] };
  const { runSync } = await import("./sync-run.js");
  const run = (written?: (id: string) => void) =>
    runSync({ ...job, settings: context, onProgress: context.progress("Syncing"), written });
  if (!index || survey.newBytes < SECOND_THREAD_BYTES) return run();
  return (await import("./background-index.js")).indexInBackground(home, context.progress("Indexing"), run);
}

async function syncOnce(
  context: StoreContext,
  home: Home,
  cache: SyncCache,
  { index = true, detachCheck = false, dryRun }: SyncOptions,
): Promise<Synced> {
  const oldest = context.catalog.read(oldestReaders);
  const survey = await surveyAgents(context, cache, (source) => oldest.has(source));
  const job = { home, survey, dryRun, outdated: outdatedSessions(context, survey, oldest) };
  const problems = await importChanges(context, job, index).finally(() => cache.save());
  if (index && cache.awaitsIndex) {
    (await import("../search.js")).updateIndex(context);
    cache.noteIndexed();
  }
  if (index) await checkIndexIfDue(context.home, { detached: detachCheck });
  const agents = survey.tallies.map(({ history, ids, counts }) => ({
    ...history,
    ...counts,
    sessions: ids.size,
  }));
  return { agents, ...problems };
}

export async function sync(context: StoreContext, options: SyncOptions): Promise<Synced> {
  checkOptions("sync", SYNC_OPTIONS, options);
  const cache = new SyncCache(context.home, options);
  if (options.dryRun) return syncOnce(context, context.home, cache, { dryRun: true, index: false });
  const synced = await syncOnce(context, context.home, cache, options);
  // Transcripts that were edited by hand have no mark.
  if (options.index !== false) context.catalog.read(() => {}, { check: { stamps: cache.stamps } });
  const olderThanDays = (await context.settings()).pack.afterDays;
  if (olderThanDays) await (await import("../pack.js")).pack(context, { olderThanDays }, true);
  return synced;
}

/**
 * It looks instead of subscribing. A look is a `stat` for each file, needs no watch for each of thousands
 * of folders, works on any file system, and finds an agent that was installed since.
 */
export async function* watch(context: StoreContext, options: WatchOptions): AsyncGenerator<Synced> {
  checkOptions("watch", WATCH_OPTIONS, options);
  const { intervalMs = 2000, signal } = options;
  const home = warningOnce(context.home);
  const cache = await explaining(() => new SyncCache(home));
  let failing: Set<string> | undefined;
  while (!signal?.aborted) {
    const { agents, unknown, failed } = await explaining(() => syncOnce(context, home, cache, options));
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
