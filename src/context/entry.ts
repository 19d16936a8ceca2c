/** `WindowEntry`, a message with its position in the history, and helpers for inspecting messages. */
import type { Message, Part } from "../model/message.js";
import type { RecordOf } from "../model/records.js";

export interface WindowEntry extends Message {
  seq: number;
  /** The `seq` of the record with the current content. It differs from `seq` if the message was amended. */
  stored: number;
  /** True if it came from another agent, whose system prompt and tools turnlog does not know. */
  imported: boolean;
  /** For a reply, the total of input and output tokens that the provider reported. */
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

/** The message formats in which one response is a list of items, each stored as a message. */
const ITEMIZED = ["openai-responses", "openai-agents"];

/**
 * Whether two messages are pieces of one response. Besides the `ITEMIZED` origins, imported agents can split
 * a response: Claude Code writes one message for each content block.
 */
export function sameResponse(last: WindowEntry | undefined, next: WindowEntry): boolean {
  if (last?.role !== "assistant" || next.role !== "assistant") return false;
  if (last.origin !== next.origin || last.responseId !== next.responseId) return false;
  return ITEMIZED.includes(next.origin ?? "") || (next.imported && next.responseId !== undefined);
}
