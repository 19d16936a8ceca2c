/** What a hook needs to know of the hooks before it. Each is a new process, and the ledger is their only memory. */

import { turnNumber, unnumberedTurnId } from "../../model/turns.js";
import type { Capture } from "../capture.js";
import type { Author, LedgerRecord } from "../entries.js";
import type { Ledger } from "../ledger.js";
import type { Call, Caller } from "./events.js";

/** What is sought is nearly always among the last few records. These bound the cost when it is not there at all. */
const RECORDS_BACK = { turn: 5000, call: 250 };

export type TurnLabel = Pick<Author, "turn" | "prompt">;

/** How many turns a session's transcript has, and whether it has just been brought up to date. */
export interface TurnCount {
  turns: number;
  current: boolean;
}

function* newest(ledger: Ledger, count: number): Generator<LedgerRecord> {
  let left = count;
  for (const record of ledger.backwards()) {
    if (left-- === 0) return;
    yield record;
  }
}

/** The turn that a session is in. Every capture repeats it, so a long turn is found as quickly as a short one. */
export function turnLabelOf(ledger: Ledger, { root, turn }: Caller): TurnLabel {
  for (const record of newest(ledger, RECORDS_BACK.turn)) {
    if (record.type === "turn" && record.session === root)
      return { turn: record.turn, prompt: record.prompt };
    if (record.type !== "begin" || record.sessions[0] !== root) continue;
    if (record.prompt === undefined) break;
    return { turn: record.turn, prompt: record.prompt };
  }
  // The hooks were installed after the prompt.
  return { turn: unnumberedTurnId(root, turn) };
}

/**
 * The number of the turn that a prompt begins. The transcript decides, if it is up to date.
 * But a number that tools have run under is never given out again.
 */
export function nextTurnNumber(ledger: Ledger, root: string, inTranscript: TurnCount): number {
  for (const record of newest(ledger, RECORDS_BACK.turn)) {
    const taken =
      record.type === "begin"
        ? record.sessions[0] === root
        : record.type === "turn" && record.session === root && !inTranscript.current;
    if (taken && "turn" in record) return Math.max(turnNumber(record.turn) ?? 0, inTranscript.turns) + 1;
  }
  return inTranscript.turns + 1;
}

export const isCall =
  ({ session }: Caller, id: string) =>
  (capture: Capture): boolean =>
    capture.callId === id && capture.sessions.at(-1) === session;

/**
 * The capture of a call that was given up on while its tool still ran: by an undo, or by the next prompt.
 * `reported` if the call's end has been recorded already.
 */
export function closedCapture(ledger: Ledger, caller: Caller, call: Call): Capture | "reported" | undefined {
  const confirmed = new Set<number | undefined>();
  for (const record of newest(ledger, RECORDS_BACK.call)) {
    if (record.type === "checkpoint" && (record.failed || !record.unconfirmed)) confirmed.add(record.ends);
    if (record.type === "cancel" && !record.unconfirmed) confirmed.add(record.ends);
    // In an earlier turn, the same derived id was another call.
    if (call.derived && record.type === "turn" && record.session === caller.root) break;
    if (record.type === "begin" && isCall(caller, call.id)(record))
      return confirmed.has(record.seq) ? "reported" : record;
  }
  return undefined;
}
