import { opensTurn } from "./message.js";
import type { SessionRecord } from "./records.js";

/**
 * A turn is a person's prompt and all that follows it, up to their next. Turns are numbered from 1 in the
 * order that they were typed. A turn that is dropped keeps its number, so numbers never shift.
 */
export interface Turn {
  number: number;
  /** The `seq` of the prompt's record. */
  seq: number;
  /** How the prompt began. */
  prompt: string;
}

/** Whether a record is part of the conversation, as opposed to its bookkeeping. */
export const isConversation = (record: SessionRecord): boolean =>
  ["message", "compaction", "rewind"].includes(record.type) ||
  (record.type === "step" && record.undoes !== undefined) ||
  (record.type === "foreign" && Boolean(record.text));

/** Whether a person typed it, to open a turn or while one was under way. */
export const isPrompt = (record: SessionRecord): boolean =>
  record.type === "message" && (opensTurn(record) || record.voice === "queued");

/** How a ledger names a turn of a root session. Turn 0 is whatever came before the first prompt. */
export const turnId = (session: string, number: number): string => `${session}#${number}`;

/** Null for the ids in older ledgers, which hold no number. */
export function turnNumber(id: string | undefined): number | null {
  const [, number] = /^[\w-]+#(\d+)$/.exec(id ?? "") ?? [];
  return number === undefined ? null : Number(number);
}

/** For a turn that began before the hooks were installed. `label` is the agent's own id for it. */
export const unnumberedTurnId = (session: string, label = ""): string => `${session}#?${label}`;
