/**
 * A session that an agent continued on two machines has two sides after a pull. Its conversation follows one of
 * them, so whoever takes the session over is given a summary of the other.
 */
import { isReread, type RecordOf, type SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import { plural } from "../model/text.js";
import { storedSource } from "../sessions/record-source.js";
import type { Home } from "../storage/home.js";
import { isMainMessage, unrewoundRecords } from "./history.js";
import { otherSideText, roomFor } from "./window/digest.js";
import { extendRecap } from "./window/recap.js";
import { FIRST_STEP } from "./window/window.js";

function* upTo(last: number, backwards: Iterable<SessionRecord>): Generator<SessionRecord> {
  for (const record of backwards) if (record.seq <= last) yield record;
}

/** Returns the messages of the sides that the conversation does not follow, oldest first. */
function messagesSetAside(home: Home, id: string): RecordOf<"message">[] {
  const source = storedSource(home, id);
  const ends = new Set<number>();
  for (const record of source.backwards()) {
    if (isReread(record)) break;
    if (record.type === "update") for (const seq of record.sides ?? []) ends.add(seq);
  }
  if (ends.size === 0) return [];
  const seen = new Set(Array.from(unrewoundRecords(source.backwards()), ({ seq }) => seq));
  const messages: RecordOf<"message">[] = [];
  for (const end of ends)
    for (const record of unrewoundRecords(upTo(end, source.backwards()))) {
      if (!isMainMessage(record)) continue;
      if (seen.has(record.seq)) break;
      seen.add(record.seq);
      messages.push(record);
    }
  return messages.sort((a, b) => a.seq - b.seq);
}

/** Returns a summary of a session's other side, and warns of that side. Undefined if the session has only one. */
export function summarizeOtherSide(home: Home, { id, sourceId }: Summary): string | undefined {
  const messages = sourceId === null ? [] : messagesSetAside(home, id);
  if (messages.length === 0) return undefined;
  home.warn({
    code: "skipped",
    message: `Session ${id} was continued on two machines. This follows one side, with a summary of the other side's ${plural(messages.length, "message")}. The session's log shows both sides.`,
  });
  const entries = messages.map((record) => ({ ...record, stored: record.seq, imported: true }));
  return otherSideText(extendRecap(FIRST_STEP.recap, entries), roomFor(), id);
}
