/** Keeping a reply within bounds, and going on where it stopped. */
import { TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { boundary, slice } from "../../model/text.js";
import { PAGE_CHARS } from "../../sessions/artifacts/read.js";
import type { ToolRequest, ToolSession } from "./types.js";

const ENTRIES = 20;

/** A cursor holds a place and not a count, so what is appended meanwhile neither repeats nor hides an entry. */
export interface Cursors {
  /** The place that the request's cursor holds, if it has one. */
  place: string | undefined;
  at(place: string | number): string;
}

// Finding plain text in any case, and showing what surrounds it.

const AROUND_CHARS = 160;

/** Lower case with every offset kept: İ alone would grow, and Σ has two small forms. */
const folded = (text: string) => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

/** `at` is where the snippet begins in `text`. */
export function findIn(text: string, query: string): { snippet: string; at: number } | undefined {
  const start = folded(text).indexOf(folded(query));
  if (start < 0) return undefined;
  const at = boundary(text, start - AROUND_CHARS);
  const end = start + query.length + AROUND_CHARS;
  return { snippet: `${at > 0 ? "…" : ""}${slice(text, at, end)}${end < text.length ? "…" : ""}`, at };
}

/** A cursor fits only the question that it came from. `version` is of what it points into, if that can change. */
export function cursorsFor({ sessionId }: ToolSession, request: ToolRequest, version?: number): Cursors {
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

/** The first entries that fit, and the cursor after them. `entries` is read no further than that needs. */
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
