/** Reads the current history from a transcript's end, so that a long session need not be read whole. */

import { TurnlogError } from "../model/errors.js";
import { type Part, textPart } from "../model/message.js";
import type { RecordOf, SessionRecord } from "../model/records.js";
import { RULES } from "../model/step.js";
import type { Records } from "../sessions/record-source.js";
import { tokensOf } from "./window/weight.js";

/** Yields the records that were not rewound, newest first, including the rewinds that are in effect. */
export function* unrewoundRecords(backwards: Iterable<SessionRecord>): Generator<SessionRecord> {
  let limit = Number.POSITIVE_INFINITY;
  for (const record of backwards) {
    if (record.seq > limit) continue;
    if (record.type === "rewind") limit = record.to;
    yield record;
  }
}

/**
 * Passes records through, newest first, and collects each message's newest amendment (a later record that
 * replaces the message) in `amended`. Call this before filtering out rewound records, since an amendment
 * still applies even if a rewind skipped over it.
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

/** Whether a record is a message of the main conversation: not a subagent's, and not an amendment. */
export const isMainMessage = (record: SessionRecord): record is RecordOf<"message"> =>
  record.type === "message" && record.voice !== "sidechain" && !record.amends;

export interface Tail {
  /** The newest step that was not rewound. A step records which older messages are cut or shortened. */
  step?: RecordOf<"step">;
  /** The newest step of all. Its system prompt, tools and pins apply even if it was rewound. */
  newest?: RecordOf<"step">;
  /** Oldest first: the messages that `step` keeps, then the messages, compactions and rewinds after it. */
  records: Iterable<SessionRecord>;
}

/**
 * Above this many tokens, `readTail` reads the records a second time instead of holding them in memory. In
 * practice, only a history with no steps is that large.
 */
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

/** Replaces a message's text. Its tool calls are kept, and its tool results keep their call ids. */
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

/** Reads back as far as the newest step needs. Steps and compactions from `ignoringFrom` on are ignored. */
export function readTail(source: Records, ignoringFrom = Number.POSITIVE_INFINITY): Tail {
  const amended = new Map<number, SessionRecord>();
  /** The newest edit of each message, by `seq`: the replacement text, or null if the message is omitted. */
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
  for (const record of unrewoundRecords(noting())) {
    const counts = !step && record.seq < ignoringFrom;
    if (record.type === "step" && counts) step = record;
    const event = (record.type === "compaction" && counts) || (record.type === "rewind" && !step);
    if (record.type === "foreign") noteEdit(record, edited);
    if (!event && (!isMainMessage(record) || edited.get(record.seq) === null)) continue;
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
