/** What a transcript holds. docs/format.md says the same for readers in other languages. */
import type { Json, JsonObject } from "./json.js";
import type { Message } from "./message.js";
import type { Step } from "./step.js";
import type { UsageDraft, UsageReport } from "./usage.js";

export const FORMAT_VERSION = 1;

export const FORMATS = ["msgpack", "jsonl"] as const;
export type Format = (typeof FORMATS)[number];

/** Where an imported record stood in the other agent's file. */
export interface Provenance {
  /** Of the entry's content. With `key`, it tells a new entry from one that was changed or repeated. */
  hash: string;
  /** The agent's own id for the entry. */
  key?: string;
  /** The key of the entry that this one follows; null for a root. */
  parent?: string | null;
  /** `parent` was not in the file. The entry is taken to follow the one before it. */
  gap?: true;
}

/** Fields that a record of any type may have. */
export interface RecordHead {
  /** 1 for the header, then one more for each record. */
  seq: number;
  time: string;
  /** Every blob that the record refers to, so that copying and collecting need not know its type. */
  blobs?: string[];
  usage?: UsageReport;
  src?: Provenance;
  /** The source entry's remaining fields. A long string is `{"$blob": hash}`. */
  native?: Json;
  /** A secret was taken out of it, so another copy of the session may have it as it was. */
  scrubbed?: true;
}

/** Facts about a session that can change. */
export interface Facts {
  name?: string;
  /** Given by a person or a host. Without one, the first typed prompt serves. */
  title?: string;
  /** What the other agent called the session. */
  agentTitle?: string;
  profile?: string;
  workdir?: string;
  group?: string | null;
  archived?: boolean;
  /** The application's own, whole. */
  metadata?: JsonObject;
}

/** Facts that an import works out. A later import may learn them, or correct them. */
export interface Lineage {
  parentId?: string;
  forkedFrom?: { id: string; seq?: number };
  /** The version of the agent's reader that the imported records agree with. */
  reader?: number;
}

export interface Header extends Facts, Lineage {
  type: "header";
  format: number;
  id: string;
  /** `turnlog`, or the agent that the session was imported from. */
  source: string;
  /** The tenant that it belongs to, for good. Names are unique within a scope. */
  scope?: string;
  /** The session's id in that agent. */
  sourceId?: string;
  /** The first prompt, as a hook announced it before the agent had written it down. */
  announced?: string;
  /** The session that this one was imported as an independent copy of. */
  copyOf?: string;
  /** Set on a fork that a pull made: the session that was continued in two places. */
  branchOf?: { id: string; sourceId?: string };
  /** Set on an export whose content was masked or blanked. */
  masked?: "redacted" | "sanitized";
}

export interface MessageBody extends Message {
  type: "message";
  /** The application's own id for it, and its own facts about it. The model sees neither. */
  messageId?: string;
  metadata?: JsonObject;
  /** For the digest of a context group, the sessions that it quotes. */
  quotes?: string[];
  /** The message that this one stands in for, with the counts that it leaves. */
  amends?: { seq: number; toolCalls: number; toolResults: number };
}

export const END_STATUSES = ["idle", "completed", "failed", "killed"] as const;
export type EndStatus = (typeof END_STATUSES)[number];

/** How far a source file has been imported. */
export interface Cursor {
  type: "cursor";
  path: string;
  offset: number;
  line: number;
  /** CRC-32 of the file up to `offset`. If it no longer fits, the file was rewritten. */
  prefix: number;
  /** CRC-32 of the first and the last 64 KiB of that, for a hook to check. */
  ends?: number;
  /** What the importer must remember in order to go on from here. */
  memory: JsonObject;
  /** New keys that a rewritten source gave to entries which are already here. */
  aliases?: [key: string, seq: number][];
  /** The canonical hashes of entries that were imported under a hash of their spelling. */
  hashes?: [hash: string, seq: number][];
}

export type RecordBody =
  | Header
  | MessageBody
  /**
   * With `standsFor`, a pull found that name taken, and `name` stands in for it in this store. With `local`, a
   * prune or another machine's delete archived the session. Other machines ignore both kinds.
   */
  | ({ type: "update"; standsFor?: string; local?: true } & Facts & Lineage)
  /** A writer finished. Its messages with no status after them mean that it crashed. */
  | { type: "status"; status: EndStatus; exitCode?: number }
  /** Usage that was reported apart from any message. */
  | { type: "usage" }
  /** The history now begins with `summary`, then the messages from `keepFrom` on, if any. */
  | { type: "compaction"; summary: string; keepFrom?: number }
  /**
   * The conversation goes on from record `to`. What lies between is kept, but is not history. `withFiles` if
   * those turns' writes were undone with it. After a `reread`, it is not even counted: a better reading follows.
   */
  | { type: "rewind"; to: number; cause?: "drop" | "undrop" | "reread"; turns?: number; withFiles?: true }
  | Step
  /** An entry of another agent's that is no message. It is whole, in `native`; `text` is for people. */
  | ({ type: "foreign"; kind: string; text?: string } & Edit)
  /** The application's own data, which the model never sees. With `messageId`, it is part of that message. */
  | { type: "custom"; kind: string; data: Json; messageId?: string }
  /** What a repair did. `original` names the file that has the bytes from before it. */
  | {
      type: "repair";
      original?: string;
      dropped: number;
      recovered: number;
      restoredBlobs: string[];
      lostBlobs: string[];
    }
  | Cursor;

/** A record of a type that is not listed here is kept and copied like any other. */
export type SessionRecord = RecordHead & RecordBody;
export type RecordOf<T extends RecordBody["type"]> = Extract<SessionRecord, { type: T }>;

/** A record before it has a place in a transcript. */
export type Draft = RecordBody &
  Omit<RecordHead, "seq" | "time" | "usage"> & { time?: string; usage?: UsageDraft };

/** A message as a dialect or an importer hands it over. */
export type MessageDraft = Extract<Draft, { type: "message" }>;

export interface Edit {
  /** The messages that the model no longer sees. */
  omits?: number[];
  /** The message in place of which it sees this record's `text`. */
  rewrites?: number;
}

/** An agent may change what its model sees of earlier messages. That is a `foreign` record with these fields. */
export function isEdit(record: Draft): boolean {
  return record.type === "foreign" && (record.omits !== undefined || record.rewrites !== undefined);
}

export const isReread = (record: Draft): boolean => record.type === "rewind" && record.cause === "reread";
