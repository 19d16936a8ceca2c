/** The calls that may spend long in the index, and so can run on another thread, and the messages that go between the two. */

import type { StoreContext } from "../catalog/store-context.js";
import type { ErrorCode, Hint, Warning } from "../model/errors.js";
import type { DeleteOptions } from "../operations/delete.js";
import { type ListOptions, listSessions } from "../operations/list.js";
import type { SearchOptions } from "../operations/search.js";
import type { UsageOptions } from "../operations/usage.js";

const QUERIES = {
  list: (context: StoreContext, options: ListOptions) => listSessions(context, options),
  search: async (context: StoreContext, query: string, options: SearchOptions) =>
    (await import("../operations/search.js")).search(context, query, options),
  usage: async (context: StoreContext, options: UsageOptions) =>
    (await import("../operations/usage.js")).usage(context, options),
  // It rewrites the index, to leave none of the session's words there.
  delete: async (context: StoreContext, session: string, options: DeleteOptions) =>
    (await import("../operations/delete.js")).deleteSession(context, session, options),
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

/** A `TurnlogError` goes as its fields, since a copy between threads keeps only an error's message and stack. */
export type Reply =
  | { started: true }
  | { warning: Warning }
  | { progress: { task: string; done: number; total: number } }
  | { id: number; value: unknown }
  | { id: number; refusal: { code: ErrorCode; message: string; hint?: Hint } }
  | { id: number; error: unknown };
