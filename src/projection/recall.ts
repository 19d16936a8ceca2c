/** What an id in a stub, a digest or a handoff stands for. */
import { earlierText } from "./earlier.js";
import type { Records } from "./history.js";
import { earlierSeq, referredSeq, referredText } from "./references.js";

/** A piece of a record, or the conversation before one. Any other id is an artifact's. */
export function recalled(
  records: Records,
  id: string,
  artifact: (id: string) => string | undefined,
): string | undefined {
  const [before, seq] = [earlierSeq(id), referredSeq(id)];
  if (before !== undefined) {
    // An id beyond this session's end was copied from another's.
    const [last] = records.backwards();
    return before <= (last?.seq ?? 0) + 1 ? earlierText(records.backwards(), before) : undefined;
  }
  if (seq === undefined) return artifact(id);
  for (const record of records.backwards())
    if (record.seq <= seq) return record.type === "message" ? referredText(id, record) : undefined;
  return undefined;
}
