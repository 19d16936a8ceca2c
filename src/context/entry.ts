/** A message at its place in a history. */
import type { Message, Part } from "../model/message.js";
import type { RecordOf } from "../model/records.js";

export interface WindowEntry extends Message {
  seq: number;
  /** The record that holds it: `seq`, unless a later one amended it. */
  stored: number;
  /** Another agent sent it, after a system prompt and tools that are not known here. */
  imported: boolean;
  /** For a reply, the tokens of its request and of itself, as the provider reported them. */
  reported?: number;
}

export function entryOf(record: RecordOf<"message">): WindowEntry {
  const { role, content, shape, voice, typed, origin, provider, model, responseId, extra, usage } = record;
  const seq = record.amends?.seq ?? record.seq;
  const imported = record.src !== undefined;
  return {
    seq,
    stored: record.seq,
    imported,
    reported: usage && usage.input + usage.cacheRead + usage.cacheWrite + usage.output,
    role,
    content,
    shape,
    voice,
    typed,
    origin,
    provider,
    model,
    responseId,
    extra,
  };
}

export const partsOf = <T extends Part["type"]>(message: Message, type: T) =>
  message.content.filter((part): part is Part & { type: T } => part.type === type);

export const countOf = (message: Message, type: Part["type"]): number =>
  message.content.reduce((count, part) => count + Number(part.type === type), 0);

export const has = (message: Message, type: Part["type"]): boolean =>
  message.content.some((part) => part.type === type);

/** These give one response as a list of items, each of which is a message here. */
const ITEMIZED = ["openai-responses", "openai-agents"];

/** Whether `next` is more of the response that `last` belongs to. Claude Code, too, writes a block at a time. */
export function sameResponse(last: WindowEntry | undefined, next: WindowEntry): boolean {
  if (last?.role !== "assistant" || next.role !== "assistant") return false;
  if (last.origin !== next.origin || last.responseId !== next.responseId) return false;
  return ITEMIZED.includes(next.origin ?? "") || (next.imported && next.responseId !== undefined);
}
