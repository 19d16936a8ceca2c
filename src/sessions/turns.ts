/** Finds a session's turns in its transcript. A turn is a prompt and everything that follows from it. */
import { opensTurn } from "../model/message.js";
import { isReread, type SessionRecord } from "../model/records.js";
import type { Turn } from "../model/turns.js";
import type { Home } from "../storage/home.js";
import type { SessionState } from "./state.js";
import { promptGist } from "./title.js";
import { findTranscript, recordsBackwards } from "./transcript.js";

/** Yields the `total` turns since any re-import, newest first, and whether a rewind has dropped each. */
export function* turnsBackwards(
  backwards: Iterable<SessionRecord>,
  total: number,
): Generator<Turn & { time: string; dropped: boolean }> {
  let number = total;
  let limit = Number.POSITIVE_INFINITY;
  for (const record of backwards) {
    const { seq, time } = record;
    if (isReread(record)) return;
    if (record.type === "rewind" && seq <= limit) limit = record.to;
    if (record.type === "message" && !record.amends && opensTurn(record))
      yield { number: number--, seq, time, prompt: promptGist(record), dropped: seq > limit };
  }
}

/** Returns the newest turn that no rewind has dropped. */
export function currentTurn(state: SessionState, backwards: () => Iterable<SessionRecord>): Turn | undefined {
  if (state.turn || state.turns === 0) return state.turn;
  for (const turn of turnsBackwards(backwards(), state.turns)) if (!turn.dropped) return turn;
  return undefined;
}

/** Whether the session's record `seq` exists, and is a rewind of both files and messages. */
export function hasRewindAt(home: Home, session: string, seq: number): boolean {
  const file = findTranscript(home, session);
  for (const record of file ? recordsBackwards(file) : []) {
    if (record.seq <= seq) return record.seq === seq && record.type === "rewind" && record.withFiles === true;
  }
  return false;
}
