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

export function recall(home: Home, records: Records, id: string): string {
  const text = recalled(records, id, () => artifactBytes(home, id).toString());
  if (text === undefined) throw unknownId(id, "this session");
  return text;
}
