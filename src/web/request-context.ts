/** What each view is given: the store, the request's parameters, and the masking that is in force. */
import type { Context } from "hono";
import type { Masker, Store } from "../api/store.js";
import { TurnlogError } from "../model/errors.js";

export interface RequestContext {
  store: Store;
  /** False once the person has asked to see secrets. */
  mask: boolean;
  /** For text that a view cuts or highlights; the site masks all else on its way out. Changes nothing unless `mask` is set. */
  masker: Masker;
  /** The address of the page, without the host. */
  here: string;
  /** A parameter of the address or of the form. An empty one is missing. */
  param(name: string): string | undefined;
  /** What the store has warned of since the last page. */
  warnings(): string[];
}

export type SiteContext = Context<{ Variables: { visit: RequestContext } }>;

export function countOf(visit: RequestContext, name: string): number | undefined {
  const text = visit.param(name);
  if (text === undefined) return undefined;
  if (/^\d{1,12}$/.test(text)) return Number(text);
  throw new TurnlogError("bad_usage", `"${name}" must be a whole number.`);
}

/** An address with those of the parameters that have a value. */
export function link(path: string, params: Record<string, string | number | null | undefined> = {}): string {
  const given = Object.entries(params).flatMap(([name, value]): [string, string][] =>
    value === undefined || value === null || value === "" ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const sessionPath = (id: string, rest = ""): string =>
  `/sessions/${encodeURIComponent(id.toWellFormed())}${rest}`;
