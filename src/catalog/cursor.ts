/** Where a page of a list ends. It names a place and not a count, so sessions that come or go do not shift the next page. */
import { TurnlogError } from "../model/errors.js";
import { asArray, tryParse } from "../model/json.js";
import type { ListPlace, SortOrder } from "./filter.js";

export const cursorAt = (sort: SortOrder, place: ListPlace): string =>
  Buffer.from(JSON.stringify([sort, ...place])).toString("base64url");

export function placeOf(sort: SortOrder, cursor: string | null | undefined): ListPlace | undefined {
  if (cursor === undefined || cursor === null) return undefined;
  const [order, time, id] = asArray(tryParse(Buffer.from(String(cursor), "base64url").toString()));
  if (order === sort && typeof time === "string" && typeof id === "string") return [time, id];
  throw new TurnlogError(
    "bad_usage",
    '"cursor" must be the one that the page before gave, with the same "sort".',
  );
}
