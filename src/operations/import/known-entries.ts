/**
 * The entries of an agent's transcript that a session has already imported, by the agent's key and by record
 * `seq`. A hook adds only a few entries to a session that may have thousands, so loading must be cheap. Only
 * the newest entries are therefore saved in full. For an older entry only a hash of its key is saved, and the
 * entry is read from the session's transcript when needed.
 */

import { crc32 } from "node:zlib";
import type { MessageBody } from "../../model/records.js";
import type { UsageDraft } from "../../model/usage.js";

/** A point in the conversation: the `seq` of the last message, and of the prompt that opened its turn. */
export interface EntryPosition {
  tip: number;
  turn: number;
}

export interface KnownEntry extends EntryPosition {
  seq: number;
  /** The `seq` of the last message before this entry. */
  before: number;
  rewind: boolean;
  /** The entry's line number, if its agent numbers lines. */
  ordinal?: number;
  /** The hashes that the entry can be matched by, including those of its earlier versions. */
  hashes: string[];
  /** For a message: its `seq`, and the tool counts that an amendment of it would replace. */
  amends?: MessageBody["amends"];
  /** The usage counted for the entry, if its reader reports running totals. */
  usage?: UsageDraft;
}

export const START: EntryPosition = { tip: 1, turn: 0 };

const SAVED_WHOLE = 200;

export interface SavedEntries {
  newest: KnownEntry[];
  keys: [key: string, seq: number][];
  /** The CRC-32 of each older key, as base64. */
  otherKeys: string;
}

export class KnownEntries {
  readonly #byKey = new Map<string, KnownEntry>();
  #bySeq = new Map<number, KnownEntry>();
  #older: { keys: Uint32Array; read(): KnownEntries } | undefined;

  /** Restores saved entries. `read` is called on demand, and returns all entries as of the save. */
  static resume({ newest, keys, otherKeys }: SavedEntries, read: () => KnownEntries): KnownEntries {
    const known = new KnownEntries();
    for (const entry of newest) known.add(entry);
    for (const [key, seq] of keys) known.alias(key, seq);
    known.#older = { keys: new Uint32Array(Uint8Array.from(Buffer.from(otherKeys, "base64")).buffer), read };
    return known;
  }

  withKey(key: string | undefined): KnownEntry | undefined {
    if (key === undefined) return undefined;
    if (!this.#byKey.has(key) && this.#older?.keys.includes(crc32(key))) this.#readOlder();
    return this.#byKey.get(key);
  }

  at(seq: number): KnownEntry | undefined {
    if (seq > START.tip && !this.#bySeq.has(seq)) this.#readOlder();
    return this.#bySeq.get(seq);
  }

  /** Returns all entries, oldest first. */
  all(): KnownEntry[] {
    this.#readOlder();
    return [...this.#bySeq.values()];
  }

  add(entry: KnownEntry, key?: string): void {
    this.#bySeq.set(entry.seq, entry);
    if (key !== undefined) this.#byKey.set(key, entry);
  }

  alias(key: string, seq: number): void {
    const entry = this.at(seq);
    if (entry) this.#byKey.set(key, entry);
  }

  save(): SavedEntries {
    const newest = [...this.#bySeq.values()].slice(-SAVED_WHOLE);
    const keys: SavedEntries["keys"] = [];
    const hashes: number[] = [];
    for (const [key, { seq }] of this.#byKey) {
      if (seq >= (newest[0]?.seq ?? 0)) keys.push([key, seq]);
      else hashes.push(crc32(key));
    }
    const parts = [this.#older?.keys ?? new Uint32Array(), Uint32Array.from(hashes)];
    return {
      newest,
      keys,
      otherKeys: Buffer.concat(parts.map(({ buffer }) => Buffer.from(buffer))).toString("base64"),
    };
  }

  /** Loads the entries that were not saved in full. Entries already in memory are newer, and win. */
  #readOlder(): void {
    const older = this.#older?.read();
    if (!older) return;
    this.#older = undefined;
    this.#bySeq = new Map([...older.#bySeq, ...this.#bySeq]);
    for (const [key, { seq }] of older.#byKey) if (!this.#byKey.has(key)) this.alias(key, seq);
  }
}
