/** The context that each view receives: the store, the request's parameters, and the masking state. */
import type { Context } from "hono";
import type { Masker, Store } from "../api/store.js";
import { TurnlogError } from "../model/errors.js";

export interface RequestContext {
  store: Store;
  /** Whether to mask secrets. False while the user has chosen to see them. */
  mask: boolean;
  /**
   * Masks text that a view is about to cut or highlight. All other text is masked later, in the finished
   * response. Does nothing if `mask` is false.
   */
  masker: Masker;
  /** The page's path and query string, or "/" for a POST. */
  here: string;
  /** Returns a query or form parameter, or undefined if it is missing or empty. */
  param(name: string): string | undefined;
  /** Returns the store's warnings since the last page was served. */
  warnings(): string[];
}

export type SiteContext = Context<{ Variables: { request: RequestContext } }>;

export function countOf(request: RequestContext, name: string): number | undefined {
  const text = request.param(name);
  if (text === undefined) return undefined;
  if (/^\d{1,12}$/.test(text)) return Number(text);
  throw new TurnlogError("bad_usage", `"${name}" must be a whole number.`);
}

/** Builds a URL from `path` and the parameters that are not null, undefined or empty. */
export function link(path: string, params: Record<string, string | number | null | undefined> = {}): string {
  const given = Object.entries(params).flatMap(([name, value]): [string, string][] =>
    value === undefined || value === null || value === "" ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const sessionPath = (id: string, rest = ""): string =>
  `/sessions/${encodeURIComponent(id.toWellFormed())}${rest}`;

/** The address of a session's page, opened at record `seq`. `mark` has the search's words, as in `hitPath`. */
export const recordPath = (id: string, seq: number, mark?: string): string =>
  `${link(sessionPath(id), { at: seq, mark })}#hit`;

/** The address of a session's page, opened at the prompt of turn `turn`, or at the top if that is unknown. */
export const turnPath = (id: string, turn: number | null | undefined): string =>
  turn ? `${link(sessionPath(id), { turn })}#turn-${turn}` : sessionPath(id);
