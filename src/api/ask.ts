/**
 * Runs a query on a worker thread, so that it does not block the process's other work. A worker is slow to
 * start, so if none exists yet and the process has no other work, the query runs on this thread.
 */
import type { StoreContext } from "../catalog/store-context.js";
import { workerEntry } from "../storage/packages.js";
import { type AnswerOf, type ArgumentsOf, type QueryName, runQuery } from "./queries.js";
import type { QueryThread } from "./query-thread.js";

/** A store's worker threads. Lists have the "quick" one, so that they do not queue behind slow queries. */
type Threads = Partial<Record<"quick" | "slow", Promise<QueryThread>>>;

/** Each store's threads, keyed by its `home` object, which the store's scopes share. */
const threads = new WeakMap<object, Threads>();

/** Whether the process has a session open in this store, a timer, a network socket or a child process. */
const hasOtherWork = (context: StoreContext): boolean =>
  context.sessions.size > 0 ||
  process.getActiveResourcesInfo().some((kind) => /^(?:Timeout|TCP|UDP|Process)/.test(kind));

function threadFor(context: StoreContext, name: QueryName): Promise<QueryThread> | undefined {
  if (!context.storage.isOnDisk) return undefined;
  const lane = name === "list" ? "quick" : "slow";
  const own = threads.get(context.home) ?? {};
  if (own[lane]) return own[lane];
  // `entry` is undefined in the command's bundle and in an application's bundle, which lack the worker's
  // file.
  const entry = workerEntry(import.meta.url, "query-worker");
  if (entry === undefined || !hasOtherWork(context)) return undefined;
  own[lane] = import("./query-thread.js").then(({ QueryThread }) => new QueryThread(entry, context));
  threads.set(context.home, own);
  return own[lane];
}

export async function ask<Name extends QueryName>(
  context: StoreContext,
  name: Name,
  ...args: ArgumentsOf<Name>
): Promise<AnswerOf<Name>> {
  const thread = await threadFor(context, name);
  const answered = await thread?.ask({ name, scope: context.scope, args });
  return answered ? (answered.value as AnswerOf<Name>) : runQuery(context, name, args);
}

export async function closeThreads(context: StoreContext): Promise<void> {
  const own = Object.values(threads.get(context.home) ?? {});
  threads.delete(context.home);
  await Promise.all(own.map(async (thread) => (await thread).close()));
}
