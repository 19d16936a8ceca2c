import { opensTurn, textOf } from "./message.js";
import type { SessionRecord } from "./records.js";

/**
 * A turn is a person's prompt and everything up to their next prompt. Turns are numbered from 1 in the order
 * typed. A dropped turn keeps its number, so numbers never shift.
 */
export interface Turn {
  number: number;
  /** The `seq` of the prompt's record. */
  seq: number;
  /** The start of the prompt's text. */
  prompt: string;
}

/** Whether a record is part of the conversation, as opposed to its bookkeeping. */
export const isConversation = (record: SessionRecord): boolean =>
  ["message", "compaction", "rewind"].includes(record.type) ||
  (record.type === "step" && record.undoes !== undefined) ||
  (record.type === "foreign" && Boolean(record.text));

/** Whether a record was typed by a person, either to start a turn or during one. */
export const isPrompt = (record: SessionRecord): boolean =>
  record.type === "message" && (opensTurn(record) || record.voice === "queued");

/**
 * Finds the records that only repeat a prompt. Claude Code writes a prompt once when it is queued, and again
 * as a message when it is sent. A prompt that was withdrawn has only the first record, which must stay.
 */
export class QueuedPrompts {
  /** The `seq` of each queued prompt that was sent later. */
  readonly sent = new Set<number>();
  readonly #waiting = new Map<number, string>();

  /** Takes a session's records in order. */
  note(record: SessionRecord): void {
    if (record.type === "foreign" && record.kind === "queue-operation" && record.text)
      this.#waiting.set(record.seq, `\n${record.text.trim()}\n`);
    if (this.#waiting.size === 0 || record.type !== "message" || record.role !== "user") return;
    // Several waiting prompts may be sent as one message, each on its own lines.
    let lines = `\n${(record.typed ?? textOf(record.content)).trim()}\n`;
    for (const [seq, prompt] of this.#waiting) {
      if (!lines.includes(prompt)) continue;
      lines = lines.replace(prompt, "\n");
      this.#waiting.delete(seq);
      this.sent.add(seq);
    }
  }
}

/**
 * Returns a turn's id, as the checkpoint log stores it. `session` is a top-level session, not a subagent.
 * Turn 0 is the time before the first prompt.
 */
export const turnId = (session: string, number: number): string => `${session}#${number}`;

/** Returns the number in a turn id, or null if it has none, as in older checkpoint logs. */
export function turnNumber(id: string | undefined): number | null {
  const [, number] = /^[\w-]+#(\d+)$/.exec(id ?? "") ?? [];
  return number === undefined ? null : Number(number);
}

/** Returns the id of a turn that began before the hooks were installed. `label` is the agent's id for it. */
export const unnumberedTurnId = (session: string, label = ""): string => `${session}#?${label}`;
