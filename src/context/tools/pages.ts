/** Paging, cursors and text search for the replies of the `history` and `notes` tools. */
import { TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { boundary, slice } from "../../model/text.js";
import { PAGE_CHARS } from "../../sessions/artifacts/read.js";
import type { ToolRequest, ToolSession } from "./types.js";

const ENTRIES = 20;

/** A cursor stores a position, not a count, so that entries added between pages do not shift the rest. */
export interface Cursors {
  /** The position in the request's cursor, if the request has a cursor. */
  place: string | undefined;
  at(place: string | number): string;
}

const AROUND_CHARS = 160;

/** Lowercases text without shifting offsets. İ would become two characters, and Σ has two lowercase forms. */
const folded = (text: string) => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

/** Finds `query` in any case. Returns a snippet around the match, and the snippet's offset in `text`. */
export function findIn(text: string, query: string): { snippet: string; at: number } | undefined {
  const start = folded(text).indexOf(folded(query));
  if (start < 0) return undefined;
  const at = boundary(text, start - AROUND_CHARS);
  const end = start + query.length + AROUND_CHARS;
  return { snippet: `${at > 0 ? "…" : ""}${slice(text, at, end)}${end < text.length ? "…" : ""}`, at };
}

/** Checks and creates cursors. A cursor is valid only for the same request and `version` of the data. */
export function cursorsFor(
  { sessionId }: Pick<ToolSession, "sessionId">,
  request: ToolRequest,
  version?: number,
): Cursors {
  const { agent, action, window_id, item_id, name, prefix, query, cursor } = request;
  const question = [sessionId, agent, action, window_id, item_id, name, prefix, query, version];
  const at = (place: string | number) =>
    `${sha256(JSON.stringify([question, `${place}`])).slice(0, 8)}:${place}`;
  const place = cursor?.slice(9);
  if (place === undefined || at(place) === cursor) return { place, at };
  throw new TurnlogError(
    "bad_usage",
    "The cursor is from another request, or what it pointed into has changed. Leave it out to start again.",
  );
}

/** Returns the first entries that fit a page, and the next cursor. `entries` is consumed lazily. */
export function pageOf<T>(
  entries: Iterable<[place: string | number, entry: T]>,
  { action, limit = ENTRIES }: ToolRequest,
  cursors: Cursors,
): [entries: T[], next: string | null] {
  if (action === "search_contents" && limit > ENTRIES)
    throw new TurnlogError("bad_usage", `"limit" is wrong. A search gives ${ENTRIES} matches at most.`);
  const page: T[] = [];
  let room: number = PAGE_CHARS;
  let last: string | number = "";
  for (const [place, entry] of entries) {
    room -= JSON.stringify(entry).length;
    if (page.length === limit || (room < 0 && page.length > 0)) return [page, cursors.at(last)];
    page.push(entry);
    last = place;
  }
  return [page, null];
}
