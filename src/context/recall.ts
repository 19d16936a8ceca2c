/** What an id in a stub, a digest or a handoff stands for. */

import { TurnlogError } from "../model/errors.js";
import { type Part, textOf } from "../model/message.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { gist } from "../model/text.js";
import { artifactBytes } from "../sessions/artifacts/read.js";
import type { Home } from "../storage/home.js";
import { isSpoken, line, notingAmendments, type Records } from "./history.js";
import {
  argumentsText,
  earlierId,
  earlierSeq,
  referenceTo,
  referredSeq,
  referredText,
  resultId,
} from "./references.js";

/** One stretch names the one before it, so that no answer grows with the session. */
const STRETCH_CHARS = 200_000;

// Fetching what an id in a request stands for: a blob, a piece of a record, or the conversation before one.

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

function partLines(seq: number, part: Part): string[] {
  if (part.type === "text") return [part.text];
  if (part.type === "tool_result")
    return [`result ${resultId(seq, part)}: ${gist(textOf(part.content), 100)}`];
  if (part.type !== "tool_call") return [];
  return [`call ${referenceTo(seq, argumentsText(part))}: ${part.name} ${gist(argumentsText(part), 200)}`];
}

/** The conversation before the window, for a model that asks for it with the id in a digest. */
function earlierText(backwards: Iterable<SessionRecord>, before: number): string {
  const amended = new Map<number, RecordOf<"message">>();
  const blocks: string[] = [];
  let room = STRETCH_CHARS;
  for (const record of line(notingAmendments(backwards, amended, (each) => each))) {
    if (record.seq >= before || !isSpoken(record)) continue;
    if (room <= 0) {
      blocks.push(`For what came before this, read ${earlierId(record.seq + 1)}.`);
      break;
    }
    const message = amended.get(record.seq) ?? record;
    const lines = message.content.flatMap((part) => partLines(message.seq, part));
    if (lines.length === 0) continue;
    const block = `#${record.seq} ${record.role}\n${lines.join("\n")}`;
    blocks.push(block);
    room -= block.length;
  }
  return `${blocks.reverse().join("\n\n")}\n`;
}

/** A piece of a record, or the conversation before one. Any other id is an artifact's. */
export function recalled(
  records: Records,
  id: string,
  artifact: (id: string) => string | undefined,
): string | undefined {
  const before = earlierSeq(id);
  const seq = referredSeq(id);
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
