/**
 * git's reftable format (Documentation/technical/reftable.adoc in git): a stack of immutable tables, each
 * with sorted blocks of references and then compressed blocks of reflog entries. A newer table overrides an
 * older one. Only a few names are ever looked up, so the tables' indexes are not used.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import type { ReflogEntry, RefStore } from "./types.js";

const BLOCK_HEAD = 4;
const REFS = 0x72;
const LOGS = 0x67;
/** Value types of a reference record (1 is a plain id). A reflog record is either DELETED or an entry. */
const DELETED = 0;
const PEELED = 2;
const SYMBOLIC = 3;

class BlockReader {
  readonly #bytes: Buffer;
  readonly #end: number;
  #at: number;
  #key = "";

  /** A block ends in a table of three-byte offsets, and their count. */
  constructor(bytes: Buffer, start: number, end: number) {
    this.#bytes = bytes;
    this.#at = start;
    this.#end = end - 2 - 3 * bytes.readUInt16BE(end - 2);
  }

  /** Yields each key, as Latin-1. The caller must read a record's value before taking the next key. */
  *keys(): Generator<{ key: string; type: number }> {
    while (this.#at < this.#end) {
      const shared = this.varint();
      const lengthAndType = this.varint();
      this.#key = this.#key.slice(0, shared) + this.take(lengthAndType >> 3).toString("latin1");
      yield { key: this.#key, type: lengthAndType & 7 };
    }
  }

  varint(): number {
    let byte = 0x80;
    let value = -1;
    while (byte & 0x80) {
      byte = this.#bytes.readUInt8(this.#at++);
      value = (value + 1) * 128 + (byte & 0x7f);
    }
    return value;
  }

  take(length: number): Buffer {
    this.#at += length;
    return this.#bytes.subarray(this.#at - length, this.#at);
  }

  text(): string {
    return this.take(this.varint()).toString();
  }
}

function readTable(path: string) {
  const bytes = readFileSync(path);
  const headerSize = bytes[4] === 1 ? 24 : 28;
  const idSize = headerSize === 28 && bytes.toString("latin1", 24, 28) === "s256" ? 32 : 20;
  // The footer repeats the header, then has five offsets and a checksum. The fourth locates the logs.
  return { bytes, headerSize, idSize, logsAt: Number(bytes.readBigUInt64BE(bytes.length - 20)) };
}
type Table = ReturnType<typeof readTable>;

/** Returns a reference's value, null if this table deletes it, or undefined if the table lacks it. */
function findRef({ bytes, headerSize, idSize }: Table, name: string): string | null | undefined {
  // The first block's length counts the file's header too.
  for (let start = 0, head = headerSize; bytes[head] === REFS; head = start) {
    const end = start + bytes.readUIntBE(head + 1, 3);
    const block = new BlockReader(bytes, head + BLOCK_HEAD, end);
    for (const { key, type } of block.keys()) {
      if (key > name) return undefined;
      block.varint();
      let value: string | null = null;
      if (type === SYMBOLIC) value = `ref: ${block.text()}`;
      else if (type !== DELETED) value = block.take(idSize).toString("hex");
      if (type === PEELED) block.take(idSize);
      if (key === name) return value;
    }
    for (start = end; bytes[start] === 0; ) start++;
  }
  return undefined;
}

/** Yields a reflog newest first, as keys are sorted and each is the name, a NUL and an inverted counter. */
function* logsOf(table: Table, name: string): Generator<[key: string, entry: ReflogEntry | null]> {
  const { bytes, headerSize, idSize, logsAt } = table;
  for (let head = logsAt || headerSize; bytes[head] === LOGS; ) {
    // With `info`, Node reports the block's compressed size, which locates the next block.
    const { buffer, engine } = inflateSync(bytes.subarray(head + BLOCK_HEAD), { info: true }) as unknown as {
      buffer: Buffer;
      engine: { bytesWritten: number };
    };
    const block = new BlockReader(buffer, 0, buffer.length);
    for (const { key, type } of block.keys()) {
      if (key.slice(0, -9) > name) return;
      const entry = type === DELETED ? null : readEntry(block, idSize);
      if (key.slice(0, -9) === name) yield [key, entry];
    }
    head += BLOCK_HEAD + engine.bytesWritten;
  }
}

function readEntry(block: BlockReader, idSize: number): ReflogEntry {
  const from = block.take(idSize).toString("hex");
  const to = block.take(idSize).toString("hex");
  const _author = block.text();
  const _email = block.text();
  const time = block.varint();
  const _zone = block.take(2);
  return { from, to, time, message: block.text().trimEnd() };
}

export function reftableStore(folder: string): RefStore {
  const names = readFileSync(join(folder, "tables.list"), "utf8").split("\n").filter(Boolean);
  const newestFirst = names.reverse().map((name) => readTable(join(folder, name)));
  const asKey = (name: string) => Buffer.from(name).toString("latin1");
  return {
    read(name) {
      for (const table of newestFirst) {
        const value = findRef(table, asKey(name));
        if (value !== undefined) return value ?? undefined;
      }
      return undefined;
    },
    *reflog(name) {
      const overridden = new Set<string>();
      for (const table of newestFirst) {
        for (const [key, entry] of logsOf(table, asKey(name))) {
          // An entry with no ids only marks that an empty reflog exists.
          if (entry && !overridden.has(key) && /[^0]/.test(entry.from + entry.to)) yield entry;
          overridden.add(key);
        }
      }
    },
  };
}
