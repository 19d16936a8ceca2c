/** Finding a session's turns in its transcript. */
import { opensTurn } from "../model/message.js";
import { isReread, type SessionRecord } from "../model/records.js";
import type { Turn } from "../model/turns.js";
import type { Home } from "../storage/home.js";
import { promptGist, type SessionState } from "./state.js";
import { findTranscript, recordsBackwards } from "./transcript.js";

/** Every turn, newest first, and whether a rewind has taken it out of the history. `total` is how many there are. */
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

/** The newest turn that is still in the history. */
export function currentTurn(state: SessionState, backwards: () => Iterable<SessionRecord>): Turn | undefined {
  if (state.turn || state.turns === 0) return state.turn;
  for (const turn of turnsBackwards(backwards(), state.turns)) if (!turn.dropped) return turn;
  return undefined;
}

/** Whether a rewind of files and messages got as far as writing its record. */
export function hasRewindAt(home: Home, session: string, seq: number): boolean {
  const file = findTranscript(home, session);
  for (const record of file ? recordsBackwards(file) : []) {
    if (record.seq <= seq) return record.seq === seq && record.type === "rewind" && record.withFiles === true;
  }
  return false;
}
