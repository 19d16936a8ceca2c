import { opensTurn } from "./message.js";
import type { SessionRecord } from "./records.js";

/** Whether a record is part of the conversation, as opposed to its bookkeeping. */
export const isConversation = (record: SessionRecord): boolean =>
  ["message", "compaction", "rewind"].includes(record.type) ||
  (record.type === "step" && record.undoes !== undefined) ||
  (record.type === "foreign" && Boolean(record.text));

/** Whether a person typed it, to open a turn or while one was under way. */
export const isPrompt = (record: SessionRecord): boolean =>
  record.type === "message" && (opensTurn(record) || record.voice === "queued");
