/** An agent may change what its model sees of earlier messages. That is a `foreign` record with these fields. */
import type { Draft } from "./records.js";

export interface Edit {
  /** The messages that the model no longer sees. */
  omits?: number[];
  /** The message in place of which it sees this record's `text`. */
  rewrites?: number;
}

export function isEdit(record: Draft): boolean {
  return record.type === "foreign" && (record.omits !== undefined || record.rewrites !== undefined);
}
