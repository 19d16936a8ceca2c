/** Finding the history in a transcript. It is read from the end, so that it costs the window and not the session. */
import { TurnlogError } from "../model/errors.js";
import { type Part, textPart } from "../model/message.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { RULES } from "../model/step.js";
import { tokensOf } from "./window/weight.js";

export interface Records {
  backwards(): Iterable<SessionRecord>;
  forwards(): Iterable<SessionRecord>;
}

/** The records that no rewind has passed over, newest first. The rewinds that count are among them. */
export function* line(backwards: Iterable<SessionRecord>): Generator<SessionRecord> {
  let limit = Number.POSITIVE_INFINITY;
  for (const record of backwards) {
    if (record.seq > limit) continue;
    if (record.type === "rewind") limit = record.to;
    yield record;
  }
}

/**
 * Passes records through, newest first, and notes the newest amendment of each message as it goes by.
 * It comes before `line`, since an amendment holds even if a rewind has passed over it.
 */
export function* notingAmendments<T>(
  backwards: Iterable<SessionRecord>,
  amended: Map<number, T>,
  note: (amendment: RecordOf<"message">) => T,
): Generator<SessionRecord> {
  for (const record of backwards) {
    if (record.type === "message" && record.amends && !amended.has(record.amends.seq))
      amended.set(record.amends.seq, note(record));
    yield record;
  }
}

/** Whether a record has a place of its own in the history. An amendment takes another's. */
export const isSpoken = (record: SessionRecord): record is RecordOf<"message"> =>
  record.type === "message" && record.voice !== "sidechain" && !record.amends;

export interface Tail {
  /** The newest step on the line. */
  step?: RecordOf<"step">;
  /** The newest step of all. Its setup and pins hold, even if a rewind has passed over it. */
  newest?: RecordOf<"step">;
  /** Oldest first: the messages that `step` keeps, then the messages, compactions and rewinds after it. */
  records: Iterable<SessionRecord>;
}

/** Beyond this, the records are not held but read again. Only a history with no steps is ever so long. */
const HELD_TOKENS = 4_000_000;

function checked(step: RecordOf<"step">): RecordOf<"step"> {
  if (step.rules <= RULES) return step;
  const message = `Record ${step.seq} follows version ${step.rules} of the projection rules, and this turnlog knows up to ${RULES}.`;
  throw new TurnlogError("newer_format", `${message} Upgrade turnlog to go on with this session.`);
}

function noteEdit(
  { omits = [], rewrites, text = "" }: RecordOf<"foreign">,
  edited: Map<number, string | null>,
): void {
  for (const seq of omits) if (!edited.has(seq)) edited.set(seq, null);
  if (rewrites !== undefined && !edited.has(rewrites)) edited.set(rewrites, text);
}

/** The message with other words. Its calls stay, and a result still answers its call. */
function reworded(record: SessionRecord, text: string | undefined): SessionRecord {
  if (text === undefined || record.type !== "message") return record;
  const words = text === "" ? [] : [textPart(text)];
  const pairs = record.content.flatMap((part): Part[] => {
    if (part.type === "tool_result")
      return [{ ...part, content: words, shape: undefined, artifact: undefined }];
    return part.type === "tool_call" ? [part] : [];
  });
  return { ...record, typed: undefined, content: record.role === "tool" ? pairs : [...words, ...pairs] };
}

/** Steps and compactions from `ignoringFrom` on are read as if they had not happened. */
export function readTail(source: Records, ignoringFrom = Number.POSITIVE_INFINITY): Tail {
  const amended = new Map<number, SessionRecord>();
  /** What the newest edit on the line has made of a message: its text, or null if it is left out. */
  const edited = new Map<number, string | null>();
  const wanted = new Set<number>();
  let held: SessionRecord[] = [];
  let heldTokens: number = 0;
  let step: Tail["step"];
  let newest: Tail["newest"];

  function* noting(): Generator<SessionRecord> {
    for (const record of notingAmendments(source.backwards(), amended, (each) => each)) {
      if (record.seq < (step?.from ?? 0)) return;
      if (record.type === "step") newest ??= checked(record);
      yield record;
    }
  }
  for (const record of line(noting())) {
    const counts = !step && record.seq < ignoringFrom;
    if (record.type === "step" && counts) step = record;
    const event = (record.type === "compaction" && counts) || (record.type === "rewind" && !step);
    if (record.type === "foreign") noteEdit(record, edited);
    if (!event && (!isSpoken(record) || edited.get(record.seq) === null)) continue;
    wanted.add(record.seq);
    if (record.type === "message") heldTokens += tokensOf(record.content);
    if (heldTokens > HELD_TOKENS) held = [];
    else held.push({ ...record, native: undefined });
  }

  function* records(): Generator<SessionRecord> {
    for (const record of heldTokens > HELD_TOKENS ? source.forwards() : held.reverse())
      if (wanted.delete(record.seq))
        yield reworded(amended.get(record.seq) ?? record, edited.get(record.seq) ?? undefined);
  }
  return { step, newest, records: records() };
}
