/**
 * Ids for what a request leaves out. Short output has no blob, and projecting may not write one, so such
 * an id names the record and a hash of the text. It is the same in a fork, a copy and an export.
 */

import { type Message, type ToolResultPart, textOf } from "../model/message.js";
import { artifactId } from "../sessions/artifacts/envelope.js";
import { argumentsText, referableTexts, referenceTo } from "../sessions/artifacts/pieces.js";

export { argumentsText, referenceTo };

/** The `seq` that a reference names, if `id` is one. */
export function referredSeq(id: string): number | undefined {
  const seq = /^r(\d{1,15})-[0-9a-f]{10}$/.exec(id)?.[1];
  return seq === undefined ? undefined : Number(seq);
}

/** The id of the conversation before a record. It has a meaning only within one session. */
export const earlierId = (seq: number): string => `before-${seq}`;

export function earlierSeq(id: string): number | undefined {
  const seq = /^before-(\d{1,15})$/.exec(id)?.[1];
  return seq === undefined ? undefined : Number(seq);
}

export const resultId = (seq: number, result: ToolResultPart): string =>
  result.artifact ? artifactId(result.artifact.blob) : referenceTo(seq, textOf(result.content));

/** The text that `id` stands for, if this message holds it. */
export function referredText(id: string, message: Message & { seq: number }): string | undefined {
  return referableTexts(message).find((text) => referenceTo(message.seq, text) === id);
}
