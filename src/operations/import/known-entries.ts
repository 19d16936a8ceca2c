/**
 * The source entries that a session has already, by key and by `seq`.
 *
 * A hook adds a few entries to a session that may have many thousands. So only the newest are saved whole,
 * with a hash of every other key. The rest are read from the transcript if an entry turns out to need one.
 */

import { crc32 } from "node:zlib";
import type { MessageBody } from "../../model/records.js";

/** A point in the conversation: the last message, and the prompt that opened its turn. */
export interface EntryPosition {
  tip: number;
  turn: number;
}

export interface KnownEntry extends EntryPosition {
  seq: number;
  /** The last message before it. */
  before: number;
  rewind: boolean;
  /** The number of its line, if its agent numbers them. */
  ordinal?: number;
  /** Of every version seen. */
  hashes: string[];
  /** What an amendment would take out of the counts. */
  amends?: MessageBody["amends"];
}

export const START: EntryPosition = { tip: 1, turn: 0 };

const SAVED_WHOLE = 200;

export interface SavedEntries {
  newest: KnownEntry[];
  keys: [key: string, seq: number][];
  /** The CRC-32 of every other key, as base64. */
  otherKeys: string;
}

export class KnownEntries {
  readonly #byKey = new Map<string, KnownEntry>();
  #bySeq = new Map<number, KnownEntry>();
  #older: { keys: Uint32Array; read(): KnownEntries } | undefined;

  /** `read` gives all the entries that there were when they were saved. */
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

  /** Oldest first. */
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

  /** Where both have an entry, the one in memory is the newer. */
  #readOlder(): void {
    const older = this.#older?.read();
    if (!older) return;
    this.#older = undefined;
    this.#bySeq = new Map([...older.#bySeq, ...this.#bySeq]);
    for (const [key, { seq }] of older.#byKey) if (!this.#byKey.has(key)) this.alias(key, seq);
  }
}
