/** Fetching what an id in a request stands for: a blob, a piece of a record, or the conversation before one. */

import { artifactBytes } from "../artifacts/read.js";
import { TurnlogError } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import type { Records } from "./history.js";
import { recalled } from "./recall.js";

export const unknownId = (id: string, where: string) =>
  new TurnlogError(
    "not_found",
    `Nothing in ${where} has the id "${id}". Copy it exactly as the stub gives it.`,
  );

/** The hash of the blob that starts with `id`, if one of the records refers to it. */
export function heldBlob(records: Records, id: string): string | undefined {
  if (!/^[0-9a-f]{6,64}$/.test(id)) return undefined;
  for (const { blobs } of records.backwards()) {
    const hash = blobs?.find((each) => each.startsWith(id));
    if (hash) return hash;
  }
  return undefined;
}

/** With `ownOnly`, a blob that these records do not refer to is not found. */
export function fetchText(home: Home, records: Records, id: string, ownOnly = false): string {
  const text = recalled(records, id, () => {
    const hash = ownOnly ? heldBlob(records, id) : id;
    return hash === undefined ? undefined : artifactBytes(home, hash).toString();
  });
  if (text === undefined) throw unknownId(id, "this session");
  return text;
}
