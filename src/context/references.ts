/**
 * Ids with which a model can fetch text that a request omits. Long output is named by its blob. Short output
 * has no blob, and building a request must not write one, so it is named by its record's `seq` and a hash of
 * the text. Such an id stays the same in a fork, a copy and an export.
 */

import { type Message, type ToolResultPart, textOf } from "../model/message.js";
import { artifactId } from "../sessions/artifacts/envelope.js";
import { argumentsText, referableTexts, referenceTo } from "../sessions/artifacts/pieces.js";

export { argumentsText, referenceTo };

/** Returns the `seq` in an id such as `r42-9c1185a5c5`, or undefined for any other kind of id. */
export function referredSeq(id: string): number | undefined {
  const seq = /^r(\d{1,15})-[0-9a-f]{10}$/.exec(id)?.[1];
  return seq === undefined ? undefined : Number(seq);
}

/** Returns the id of the conversation before record `seq`. The id is valid only within one session. */
export const earlierId = (seq: number): string => `before-${seq}`;

export function earlierSeq(id: string): number | undefined {
  const seq = /^before-(\d{1,15})$/.exec(id)?.[1];
  return seq === undefined ? undefined : Number(seq);
}

export const resultId = (seq: number, result: ToolResultPart): string =>
  result.artifact ? artifactId(result.artifact.blob) : referenceTo(seq, textOf(result.content));

/** Returns the text in `message` that `id` refers to, if there is any. */
export function referredText(id: string, message: Message & { seq: number }): string | undefined {
  return referableTexts(message).find((text) => referenceTo(message.seq, text) === id);
}
