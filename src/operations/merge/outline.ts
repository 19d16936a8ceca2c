/**
 * What merging needs to know of one copy of a session. Two copies number their records differently, so records
 * are known by what they say. An outline holds no content, and stays small however long the transcript is.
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
   * - `own`: written by turnlog, on one machine. Two copies that each have others have diverged.
   * - `aside`: a status or a cursor, which only goes along with the rest.
   */
  kind: "entry" | "own" | "aside";
  /** Items that share a name are the same. */
  names: string[];
  /** An entry's id in its source. Its later versions have the same. */
  key?: string;
  /** Decides between two versions of an entry, if neither copy has seen both. */
  size: number;
  /** The message that it follows, if it is a part of the conversation. */
  follows?: number;
  /** What an amendment of it would say. */
  amends?: MessageBody["amends"];
  hasUsage: boolean;
  scrubbed: boolean;
}

export interface Outline {
  header: RecordOf<"header"> | undefined;
  state: SessionState;
  /** Whether it follows an agent's file, or was split from a session that does. */
  imported: boolean;
  /** For an import, only those since it was last read again. */
  items: Item[];
  facts: FactClock;
  /** Of every record, exactly as it is. */
  digests: string[];
  /** The last message of the conversation. */
  tip: number;
}

/** The `seq` that a conversation with no message ends at. */
export const START = 1;

const CHANGING = ["name", "title", "profile", "group", "archived", "metadata"] as const;
type Fact = (typeof CHANGING)[number];

/** Whether a record changes a name or archives a session in its own store only. */
export const isLocalUpdate = (record: SessionRecord): boolean =>
  record.type === "update" && (record.standsFor !== undefined || record.local === true);

/** A session's name, title and the like. Of two machines' changes to one of them, the later wins. */
class FactClock {
  readonly #latest = new Map<Fact, { value: unknown; at: number }>();

  /** A change counts as later than the one before it, whatever the two machines' clocks said. */
  add(record: SessionRecord): void {
    if ((record.type !== "header" && record.type !== "update") || record.src || isLocalUpdate(record)) return;
    for (const fact of CHANGING) {
      if (record[fact] === undefined) continue;
      const time = record.type === "header" ? 0 : Date.parse(record.time) || 0;
      const at = Math.max(time, (this.#latest.get(fact)?.at ?? -1) + 1);
      this.#latest.set(fact, { value: record[fact], at });
    }
  }

  /** This copy's changes that win over the other's. Each keeps its time, so that it wins or loses alike everywhere. */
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

/** A record without what a merge or a fork changes in it. */
function ownName(record: SessionRecord): string {
  if (record.type === "step") return `step ${record.time} ${record.cause}`;
  const usage = record.usage && { ...record.usage, key: undefined, inherited: undefined };
  return digest({ ...record, seq: 0, amends: undefined, to: undefined, keepFrom: undefined, usage });
}

function kindOf(record: SessionRecord, imported: boolean): Item["kind"] | undefined {
  if (record.src) return imported ? "entry" : "own";
  if (record.type === "header" || record.type === "update" || record.type === "repair") return undefined;
  // An import works these out from its entries, and so does a merge.
  if (record.type === "rewind" && imported && (!record.cause || isReread(record))) return undefined;
  return record.type === "status" || record.type === "cursor" ? "aside" : "own";
}

const isSpoken = (record: SessionRecord) =>
  record.type === "compaction" ||
  (record.type === "message" && record.voice !== "sidechain" && !record.amends);

function toItem(record: SessionRecord, kind: Item["kind"], tip: number): Item {
  const { seq, time, type, src } = record;
  const hasUsage = record.usage !== undefined;
  const scrubbed = "scrubbed" in record;
  const item: Item = { seq, time, type, kind, names: [], size: 0, hasUsage, scrubbed };
  if (isSpoken(record)) item.follows = tip;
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
    else if (isSpoken(record)) tip = record.seq;
    else continue;
    tips.push([record.seq, tip]);
  }
  return { header, state, imported, items: [...items.values()], facts, digests, tip };
}

/** A cursor gives earlier entries their canonical hashes, and the new keys that their source gave them. */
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
