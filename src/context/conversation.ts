/** Lists and edits the conversation as an application shows it, including messages that were compacted. */

import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../model/errors.js";
import type { Json } from "../model/json.js";
import { isMedia, type Message, opensTurn, type Part, textOf, textPart } from "../model/message.js";
import type { MessageMetadata } from "../model/metadata.js";
import { checkedOnUse, checkOptions, count, type OptionsOf } from "../model/options.js";
import type { Draft, MessageDraft, RecordOf, SessionRecord } from "../model/records.js";
import { clip } from "../model/text.js";
import type { UsageReport } from "../model/usage.js";
import type { RecordSource } from "../sessions/record-source.js";
import { isMainMessage, notingAmendments, unrewoundRecords } from "./history.js";
import { asAppended } from "./restore.js";

export interface StoredMessage extends Message {
  /** The `id` that it was appended with, or else its `seq` as text. */
  id: string;
  seq: number;
  time: string;
  metadata?: MessageMetadata;
  usage?: UsageReport;
}

export interface CustomRecord {
  seq: number;
  time: string;
  kind: string;
  data: Json;
}

/** A message's `id`, or its `seq`. */
export type MessageId = string | number;

const MESSAGE_LIST_OPTIONS = {
  /** Return only this many of the newest messages. */
  limit: count(),
  /** Return only the messages before this message, to fetch the previous page. */
  before: checkedOnUse<MessageId>(),
};
export type MessageListOptions = OptionsOf<typeof MESSAGE_LIST_OPTIONS>;

type LiveRecord = RecordOf<"message" | "custom">;

/** Yields the messages and custom records that were not rewound, newest first, in their latest versions. */
export function* liveConversation(backwards: Iterable<SessionRecord>): Generator<LiveRecord> {
  const amended = new Map<number, RecordOf<"message">>();
  for (const record of unrewoundRecords(notingAmendments(backwards, amended, (each) => each))) {
    if (record.type === "custom") yield record;
    if (!isMainMessage(record)) continue;
    const { messageId, metadata, seq, time } = record;
    const amendment = amended.get(seq);
    yield amendment ? { messageId, metadata, ...amendment, seq, time, amends: undefined } : record;
  }
}

/** Removes the blob reference from media whose bytes have been loaded. */
function withoutBlob<P extends Part>(part: P): P {
  if (part.type === "tool_result") return { ...part, content: part.content.map(withoutBlob) };
  return isMedia(part) && part.data !== undefined ? { ...part, blob: undefined } : part;
}

export function storedMessage(record: RecordOf<"message">, { blobs }: RecordSource): StoredMessage {
  const { seq, time, role, content, shape, voice, typed, origin, extra } = asAppended(record, blobs);
  const { messageId: id = String(seq), provider, model, responseId, metadata, usage } = record;
  const about = { shape, voice, typed, origin, extra, provider, model, responseId, metadata, usage };
  // The JSON round trip drops undefined fields, and shares no object with a transcript in memory.
  return JSON.parse(JSON.stringify({ id, seq, time, role, content: content.map(withoutBlob), ...about }));
}

/** Finds a message's first and last records. One appended message may be several records with one id. */
function findMessage(source: RecordSource, id: MessageId): { first: LiveRecord; last: LiveRecord } {
  let found: { first: LiveRecord; last: LiveRecord } | undefined;
  let numbered: LiveRecord | undefined;
  for (const record of liveConversation(source.backwards())) {
    if (record.messageId === id) found = { first: record, last: found?.last ?? record };
    else if (found) break;
    if (record.type !== "message" || String(record.seq) !== String(id)) continue;
    numbered = record;
    if (typeof id === "number") break;
  }
  if (found) return found;
  if (numbered) return { first: numbered, last: numbered };
  throw new TurnlogError(
    "not_found",
    `The conversation has no message "${clip(String(id), 80)}". An edit may have replaced it.`,
  );
}

export function listMessages(source: RecordSource, options: MessageListOptions): StoredMessage[] {
  checkOptions("messages", MESSAGE_LIST_OPTIONS, options);
  const end = options.before === undefined ? undefined : findMessage(source, options.before).first.seq;
  const newest: StoredMessage[] = [];
  for (const record of liveConversation(source.backwards())) {
    if (record.type !== "message" || (end !== undefined && record.seq >= end)) continue;
    // Records that share an id stay on one page, since the previous page is requested by that id.
    const continues = record.messageId !== undefined && record.messageId === newest.at(-1)?.id;
    if (newest.length >= (options.limit ?? Number.POSITIVE_INFINITY) && !continues) break;
    newest.push(storedMessage(record, source));
  }
  return newest.reverse();
}

/** A message's content in a form that is the same before and after its long output is moved into blobs. */
function comparable({ role, content }: Message): Json {
  const parts = content.map((part) => {
    if (part.type !== "tool_result") return withoutBlob(part);
    const others = part.content.filter(({ type }) => type !== "text");
    return withoutBlob({ ...part, content: [textPart(textOf(part.content).toWellFormed()), ...others] });
  });
  return JSON.parse(JSON.stringify({ role, parts }));
}

/**
 * If the messages `drafts`, which share one id, were appended before, returns the `seq` of the last of them.
 * A version that an edit has replaced counts, so that a late retry does not bring it back. Once no message in
 * the conversation has the id, as after a drop, the id is free again.
 */
export function alreadyAppended(source: RecordSource, drafts: MessageDraft[]): number | undefined {
  const wanted = drafts.map(comparable);
  const findIn = (newestFirst: Iterable<SessionRecord>) => {
    const seqs: number[] = [];
    const contents: Json[] = [];
    for (const record of newestFirst) {
      if (record.type !== "message" || record.messageId !== drafts[0]?.messageId) continue;
      seqs.unshift(record.seq);
      contents.unshift(comparable(asAppended(record, source.blobs)));
      if (isDeepStrictEqual(contents.slice(0, wanted.length), wanted))
        return { seq: seqs[wanted.length - 1] };
    }
    return { hasId: seqs.length > 0 };
  };
  const { seq, hasId } = findIn(liveConversation(source.backwards()));
  return hasId ? findIn(source.backwards()).seq : seq;
}

export function listCustom(source: RecordSource, wanted?: string): CustomRecord[] {
  const newest: CustomRecord[] = [];
  for (const record of liveConversation(source.backwards())) {
    if (record.type !== "custom" || (wanted !== undefined && record.kind !== wanted)) continue;
    const { seq, time, kind, data } = record;
    newest.push({ seq, time, kind, data: structuredClone(data) });
  }
  return newest.reverse();
}

/** Builds a rewind that removes record `seq` and all later ones. Its cause is "drop", for `undrop`. */
function dropFrom(source: RecordSource, seq: number): Draft {
  let turns = 0;
  for (const record of liveConversation(source.backwards())) {
    if (record.seq < seq) break;
    if (record.type === "message" && opensTurn(record)) turns++;
  }
  return { type: "rewind", to: seq - 1, cause: "drop", turns };
}

/** Plans an edit: a rewind to before the old message, then the new one with the old id and metadata. */
export function planEdit(source: RecordSource, id: MessageId, drafts: Draft[]): Draft[] {
  if (drafts.length === 0) throw new TurnlogError("bad_usage", "An edit needs a message.");
  const { first } = findMessage(source, id);
  const kept = {
    messageId: first.messageId,
    metadata: first.type === "message" ? first.metadata : undefined,
  };
  return [
    dropFrom(source, first.seq),
    ...drafts.map((draft) => (draft.type === "message" ? { ...kept, ...draft } : draft)),
  ];
}

/**
 * Plans a rewind that removes the reply in the turn of message `id` (by default the last turn), and
 * everything after that reply. Returns no records if no reply or later prompt follows the turn's prompt.
 */
export function planRegenerate(source: RecordSource, id?: MessageId): Draft[] {
  const within = id === undefined ? Number.POSITIVE_INFINITY : findMessage(source, id).last.seq;
  let next: number | undefined;
  for (const record of liveConversation(source.backwards())) {
    if (record.type !== "message") continue;
    if (record.seq <= within && opensTurn(record)) return next === undefined ? [] : [dropFrom(source, next)];
    // Only a reply or a new prompt is a cut point, so messages that the host added to the prompt stay.
    if (record.role === "assistant" || opensTurn(record)) next = record.seq;
  }
  throw new TurnlogError("not_found", "There is no prompt to answer again.");
}
