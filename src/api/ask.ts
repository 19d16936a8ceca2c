/** Where a query runs: here if the process has nothing else to do, since a thread takes a while to start, or else on one. */
import type { StoreContext } from "../catalog/store-context.js";
import { workerEntry } from "../storage/packages.js";
import { type AnswerOf, type ArgumentsOf, type QueryName, runQuery } from "./queries.js";
import type { QueryThread } from "./query-thread.js";

/** A list is quick, and must not wait behind a search that is waiting for the index. So each has a thread. */
type Threads = Partial<Record<"quick" | "slow", Promise<QueryThread>>>;

/** By the store's `home`, which its scopes share. */
const threads = new WeakMap<object, Threads>();

/** An open session, a timer, a socket or a child process. */
const hasOtherWork = (context: StoreContext): boolean =>
  context.sessions.size > 0 ||
  process.getActiveResourcesInfo().some((kind) => /^(?:Timeout|TCP|UDP|Process)/.test(kind));

function threadFor(context: StoreContext, name: QueryName): Promise<QueryThread> | undefined {
  const lane = name === "list" ? "quick" : "slow";
  const own = threads.get(context.home) ?? {};
  if (own[lane]) return own[lane];
  // The command's bundle has no such entry, and nor has an application's.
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
