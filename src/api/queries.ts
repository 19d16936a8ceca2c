/** The index operations that can run on a worker thread, and the messages exchanged with that thread. */

import type { StoreContext } from "../catalog/store-context.js";
import type { ErrorCode, Hint, Warning } from "../model/errors.js";
import type { DryRunOption } from "../model/options.js";
import type { DeleteOptions } from "../operations/delete.js";
import type { DigestOptions } from "../operations/digest/digest.js";
import type { LimitsOptions } from "../operations/limits.js";
import { type ListOptions, listSessions } from "../operations/list.js";
import type { SearchOptions } from "../operations/search.js";
import type { UsageOptions } from "../operations/usage.js";

const QUERIES = {
  list: (context: StoreContext, options: ListOptions) => listSessions(context, options),
  search: async (context: StoreContext, query: string, options: SearchOptions) =>
    (await import("../operations/search.js")).search(context, query, options),
  usage: async (context: StoreContext, options: UsageOptions) =>
    (await import("../operations/usage.js")).usage(context, options),
  limits: async (context: StoreContext, options: LimitsOptions) =>
    (await import("../operations/limits.js")).limits(context, options),
  digest: async (context: StoreContext, options: DigestOptions) =>
    (await import("../operations/digest/digest.js")).digest(context, options),
  // Deleting is slow because it rewrites the index, so that none of the session's words remain there.
  delete: async (context: StoreContext, session: string, options: DeleteOptions) =>
    (await import("../operations/delete.js")).deleteSession(context, session, options),
  erase: async (context: StoreContext, options: DryRunOption) =>
    (await import("../operations/erase.js")).erase(context, options),
};

export type QueryName = keyof typeof QUERIES;
export type ArgumentsOf<Name extends QueryName> =
  Parameters<(typeof QUERIES)[Name]> extends [unknown, ...infer Rest] ? Rest : never;
export type AnswerOf<Name extends QueryName> = Awaited<ReturnType<(typeof QUERIES)[Name]>>;

export function runQuery<Name extends QueryName>(context: StoreContext, name: Name, args: unknown[]) {
  const run = QUERIES[name] as (context: StoreContext, ...args: unknown[]) => Promise<unknown>;
  return run(context, ...args) as Promise<AnswerOf<Name>>;
}

export interface QueryRequest {
  id: number;
  name: QueryName;
  scope: string | undefined;
  args: unknown[];
}

/**
 * A message from the worker. A `TurnlogError` is sent as plain fields, in `refusal`, because an error that is
 * copied between threads keeps only its message and stack.
 */
export type Reply =
  | { started: true }
  | { warning: Warning }
  | { progress: { task: string; done: number; total: number } }
  | { id: number; value: unknown }
  | { id: number; refusal: { code: ErrorCode; message: string; hint?: Hint } }
  | { id: number; error: unknown };
