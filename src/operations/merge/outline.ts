/**
 * An outline summarises one copy of a session for merging. Two copies number their records differently, so
 * records are identified by hashes. Its items have no message content, so it stays small.
 */
import { countOf } from "../../context/entry.js";
import { sha256 } from "../../model/ids.js";
import {
  type Draft,
  isReread,
  type MessageBody,
  type RecordOf,
  type SessionRecord,
} from "../../model/records.js";
import { applyRecord, emptyState, type SessionState } from "../../sessions/state.js";

export interface Item {
  seq: number;
  time: string;
  type: SessionRecord["type"];
  /**
   * - `entry`: imported from the agent's own file.
   * - `own`: written by turnlog on one machine. Two copies may have diverged if each has some that the other
   *   lacks.
   * - `aside`: a status, or a cursor (an import's read position). It is merged only with nearby records.
   */
  kind: "entry" | "own" | "aside";
  /** Identifiers of the record. Two items that share any name are the same record. */
  names: string[];
  /** An entry's id in the agent's file. Later versions of the entry have the same key. */
  key?: string;
  /** A message entry's size. If each copy has a version that the other lacks, the larger version wins. */
  size: number;
  /** The `seq` of the preceding message, if this item is part of the conversation. */
  follows?: number;
  /** The value that a later version of this message must have in `amends`, to replace it. */
  amends?: MessageBody["amends"];
  hasUsage: boolean;
  scrubbed: boolean;
}

export interface Outline {
  header: RecordOf<"header"> | undefined;
  state: SessionState;
  /** Whether the session was imported from an agent's file, or was split from such a session. */
  imported: boolean;
  /** The records to merge. If imported, only those since the agent's file was last reread from the start. */
  items: Item[];
  facts: FactClock;
  /** A hash of each record, exactly as stored. */
  digests: string[];
  /** The `seq` of the conversation's last message. */
  tip: number;
}

/** The `tip` of a conversation that has no messages. */
export const START = 1;

const MUTABLE_FACTS = ["name", "title", "profile", "group", "archived", "metadata"] as const;
type Fact = (typeof MUTABLE_FACTS)[number];

/** Whether a record renames or archives a session in one store only, and so must not reach other stores. */
export const isLocalUpdate = (record: SessionRecord): boolean =>
  record.type === "update" && (record.standsFor !== undefined || record.local === true);

/** Tracks when a session's name, title and such last changed. Of two machines' changes, the later wins. */
class FactClock {
  readonly #latest = new Map<Fact, { value: unknown; at: number }>();

  /** Records a change as later than the previous change, even if two machines' clocks disagree. */
  add(record: SessionRecord): void {
    if ((record.type !== "header" && record.type !== "update") || record.src || isLocalUpdate(record)) return;
    for (const fact of MUTABLE_FACTS) {
      if (record[fact] === undefined) continue;
      const time = record.type === "header" ? 0 : Date.parse(record.time) || 0;
      const at = Math.max(time, (this.#latest.get(fact)?.at ?? -1) + 1);
      this.#latest.set(fact, { value: record[fact], at });
    }
  }

  /** Returns this copy's changes that win over `other`'s. Each keeps its time, so all machines agree. */
  laterThan(other: FactClock): Draft[] {
    return [...this.#latest].flatMap(([fact, { value, at }]) => {
      const rival = other.#latest.get(fact);
      const winsTie = at > 0 && at === rival?.at && JSON.stringify(value) > JSON.stringify(rival.value);
      const wins = !rival || at > rival.at || winsTie;
      return wins ? [{ type: "update" as const, time: new Date(at).toISOString(), [fact]: value }] : [];
    });
  }
}

const digest = (value: unknown) => sha256(JSON.stringify(value)).slice(0, 24);

/** Identifies a record that turnlog wrote, ignoring the fields that a merge or a fork changes. */
function ownName(record: SessionRecord): string {
  if (record.type === "step") return `step ${record.time} ${record.cause}`;
  const usage = record.usage && { ...record.usage, key: undefined, inherited: undefined };
  return digest({ ...record, seq: 0, amends: undefined, to: undefined, keepFrom: undefined, usage });
}

function kindOf(record: SessionRecord, imported: boolean): Item["kind"] | undefined {
  if (record.src) return imported ? "entry" : "own";
  if (record.type === "header" || record.type === "update" || record.type === "repair") return undefined;
  // An import derives these rewinds from its entries, and a merge derives them again.
  if (record.type === "rewind" && imported && (!record.cause || isReread(record))) return undefined;
  return record.type === "status" || record.type === "cursor" ? "aside" : "own";
}

const isInConversation = (record: SessionRecord) =>
  record.type === "compaction" ||
  (record.type === "message" && record.voice !== "sidechain" && !record.amends);

function toItem(record: SessionRecord, kind: Item["kind"], tip: number): Item {
  const { seq, time, type, src } = record;
  const hasUsage = record.usage !== undefined;
  const scrubbed = "scrubbed" in record;
  const item: Item = { seq, time, type, kind, names: [], size: 0, hasUsage, scrubbed };
  if (isInConversation(record)) item.follows = tip;
  if (kind !== "entry" || !src) return { ...item, names: [ownName(record)] };
  item.key = src.key;
  item.names.push(`${src.key ?? ""} ${src.hash}`);
  if (record.type !== "message") return item;
  item.size = JSON.stringify(record.content).length + (record.usage?.output ?? 0);
  item.amends = {
    seq: record.amends?.seq ?? seq,
    toolCalls: countOf(record, "tool_call"),
    toolResults: countOf(record, "tool_result"),
  };
  return item;
}

export function outlineOf(records: Iterable<SessionRecord>): Outline {
  const state = emptyState();
  const facts = new FactClock();
  const digests: string[] = [];
  const items = new Map<number, Item>();
  const tips: [seq: number, tip: number][] = [];
  let header: Outline["header"];
  let tip = START;
  let imported = false;
  for (const record of records) {
    applyRecord(state, record);
    facts.add(record);
    digests.push(digest(record));
    if (record.type === "header") header = record;
    imported = (header?.sourceId ?? header?.branchOf?.sourceId) !== undefined;
    if (imported && isReread(record)) items.clear();
    const kind = kindOf(record, imported);
    if (kind) items.set(record.seq, toItem(record, kind, tip));
    if (record.type === "cursor" && imported) learnNames(items, record);
    if (record.type === "rewind") tip = tips.findLast(([seq]) => seq <= record.to)?.[1] ?? START;
    else if (isInConversation(record)) tip = record.seq;
    else continue;
    tips.push([record.seq, tip]);
  }
  return { header, state, imported, items: [...items.values()], facts, digests, tip };
}

/** Gives earlier entries the further names that a cursor lists: other hashes, and the agent's new keys. */
function learnNames(items: Map<number, Item>, { hashes, aliases }: RecordOf<"cursor">): void {
  const pairs = (list: unknown) => (Array.isArray(list) ? list.filter(Array.isArray) : []);
  for (const [hash, seq] of pairs(hashes)) {
    const item = items.get(seq);
    item?.names.push(`${item.key ?? ""} ${hash}`);
  }
  for (const [key, seq] of pairs(aliases)) {
    const names = items.get(seq)?.names;
    names?.push(`${key} ${names[0]?.split(" ").at(-1)}`);
  }
}
