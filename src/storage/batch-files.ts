/**
 * A batch file holds many blobs that were stored at once, so that they cost one flush and not one each.
 *
 *     stamp | table | the blobs' bytes | table | stamp
 *     stamp = MAGIC | number of rows u32 | the table's CRC-32
 *     row   = SHA-256 | offset u48 | length u32, sorted by hash
 *
 * The table is stored twice and nothing is compressed, so damage costs only the blobs that it touches. A file
 * has a random name and never changes. Removing a blob writes a new file, and then removes the old one.
 */
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { randomHex } from "../model/ids.js";
import { type FileView, viewing } from "./file-view.js";
import { flushFolder, ifPresent, namesIn, removeFile, writeAtomically } from "./files.js";
import type { Home } from "./home.js";

const MAGIC = Buffer.from("turnblob");
const STAMP_BYTES = MAGIC.length + 8;
const HASH_BYTES = 32;
const ROW_BYTES = HASH_BYTES + 6 + 4;
const EXTENSION = ".batch";
/** How often a search starts again because a batch file was replaced under it. */
const SEARCHES = 3;

/** Where a blob is in a batch file. */
export interface BatchRow {
  hash: string;
  path: string;
  offset: number;
  length: number;
}

export const newBatchPath = ({ paths }: Home): string => join(paths.batches, randomHex(16) + EXTENSION);

/** Returns the bytes of a batch file that holds `blobs`, which are keyed by hash. */
export function encodeBatch(blobs: Map<string, Uint8Array>): Buffer {
  const sorted = [...blobs].sort(([a], [b]) => (a < b ? -1 : 1));
  const table = Buffer.alloc(sorted.length * ROW_BYTES);
  let offset = STAMP_BYTES + table.length;
  for (const [index, [hash, bytes]] of sorted.entries()) {
    const at = index * ROW_BYTES;
    table.write(hash, at, "hex");
    table.writeUIntBE(offset, at + HASH_BYTES, 6);
    table.writeUInt32BE(bytes.length, at + HASH_BYTES + 6);
    offset += bytes.length;
  }
  const stamp = Buffer.concat([MAGIC], STAMP_BYTES);
  stamp.writeUInt32BE(sorted.length, MAGIC.length);
  stamp.writeUInt32BE(crc32(table), MAGIC.length + 4);
  return Buffer.concat([stamp, table, ...sorted.map(([, bytes]) => bytes), table, stamp]);
}

/** Returns the first copy of the table that passes its checksum. */
function readTable(view: FileView): Buffer | undefined {
  if (view.size < STAMP_BYTES) return undefined;
  for (const stampAt of [0, view.size - STAMP_BYTES]) {
    const stamp = view.bytes(stampAt, STAMP_BYTES);
    const length = stamp.readUInt32BE(MAGIC.length) * ROW_BYTES;
    if (length === 0 || length > view.size - STAMP_BYTES) continue;
    const table = view.bytes(stampAt === 0 ? STAMP_BYTES : stampAt - length, length);
    if (crc32(table) === stamp.readUInt32BE(MAGIC.length + 4)) return Buffer.from(table);
  }
  return undefined;
}

/** Each batch file's table by its path, or undefined if both copies are damaged. */
type Tables = Map<string, Buffer | undefined>;

/** The tables that each open store has read, keyed by `home.paths`. */
const knownTables = new WeakMap<object, Tables>();

/** Lists the batch files, and reads the tables of the new ones. */
function currentTables({ paths }: Home): Tables {
  const known = knownTables.get(paths);
  const tables: Tables = new Map();
  for (let tries = SEARCHES, isWhole = false; !isWhole && tries > 0; tries--) {
    isWhole = true;
    for (const name of namesIn(paths.batches).filter((each) => each.endsWith(EXTENSION))) {
      const path = join(paths.batches, name);
      const read = () => tables.set(path, known?.get(path) ?? viewing(path, readTable));
      if (!ifPresent(read)) isWhole = false;
    }
  }
  knownTables.set(paths, tables);
  return tables;
}

const rowAt = (path: string, table: Buffer, at: number): BatchRow => ({
  hash: table.toString("hex", at, at + HASH_BYTES),
  path,
  offset: table.readUIntBE(at + HASH_BYTES, 6),
  length: table.readUInt32BE(at + HASH_BYTES + 6),
});

/** Returns the rows whose hash starts with `prefix`, by a binary search of each table. */
function rowsStartingWith(tables: Tables, prefix: string): BatchRow[] {
  const lowest = Number.parseInt(prefix.slice(0, 8).padEnd(8, "0"), 16);
  const highest = Number.parseInt(prefix.slice(0, 8).padEnd(8, "f"), 16);
  const rows: BatchRow[] = [];
  for (const [path, table] of tables) {
    if (!table) continue;
    let low = 0;
    for (let high = table.length / ROW_BYTES; low < high; ) {
      const middle = (low + high) >>> 1;
      if (table.readUInt32BE(middle * ROW_BYTES) < lowest) low = middle + 1;
      else high = middle;
    }
    for (let at = low * ROW_BYTES; at < table.length && table.readUInt32BE(at) <= highest; at += ROW_BYTES) {
      const row = rowAt(path, table, at);
      if (row.hash.startsWith(prefix)) rows.push(row);
    }
  }
  return rows;
}

/** Returns a function that finds rows by a hash's start, in the batch files that exist now. "" finds all. */
export function batchIndex(home: Home): (prefix: string) => BatchRow[] {
  const tables = currentTables(home);
  return (prefix) => rowsStartingWith(tables, prefix);
}

/** Returns the batch files whose blobs cannot be listed, because both copies of the table are damaged. */
export const unreadableBatches = (home: Home): string[] =>
  [...currentTables(home)].flatMap(([path, table]) => (table ? [] : [path]));

/** Returns a row's bytes, unchecked, or undefined if its file is gone. */
export const readRow = ({ path, offset, length }: BatchRow): Buffer | undefined =>
  ifPresent(() => viewing(path, (view) => view.bytes(Math.min(offset, view.size), length)));

/** Yields each copy of a blob in the batch files, unchecked, and perhaps twice. Needs no lock. */
export function* batchedCopies(home: Home, hash: string): Generator<Buffer> {
  // The tables that are already known usually have the blob, which saves listing the folder.
  for (const row of rowsStartingWith(knownTables.get(home.paths) ?? new Map(), hash)) {
    const bytes = readRow(row);
    if (bytes) yield bytes;
  }
  for (let tries = SEARCHES; tries > 0; tries--) {
    const copies = batchIndex(home)(hash).map(readRow);
    yield* copies.filter((bytes) => bytes !== undefined);
    if (!copies.includes(undefined)) return;
  }
}

/** Durably removes blobs from every batch file. The caller holds the blobs lock exclusively. */
export function removeFromBatches(home: Home, hashes: Set<string>): void {
  const tables = currentTables(home);
  const affected = new Set(
    [...hashes].flatMap((hash) => rowsStartingWith(tables, hash).map(({ path }) => path)),
  );
  for (const path of affected) {
    const kept = rowsStartingWith(new Map([[path, tables.get(path)]]), "").filter(
      ({ hash }) => !hashes.has(hash),
    );
    if (kept.length > 0) {
      const blobs = viewing(path, (view) => {
        const whole = view.bytes(0, view.size);
        return new Map(
          kept.map(({ hash, offset, length }) => [hash, whole.subarray(offset, offset + length)]),
        );
      });
      writeAtomically(newBatchPath(home), encodeBatch(blobs), { flush: true, staging: home.paths.staging });
    }
    removeFile(path);
  }
  if (affected.size > 0) flushFolder(home.paths.batches);
}
