/**
 * The workspace as the last scan saw it: the "before" of every shell command, and the stat cache that
 * lets a scan read only changed files. It is read twice for each command, so it is laid out for speed:
 *
 *     crc u32 | count u32 | seq f64 | count × (size, mtime, ctime, inode, mode) f64 | count × SHA-256 | JSON
 *
 * The JSON has the paths, the states other than folders and files without hard links, and what git ignored.
 */

import { constants, readFileSync, type Stats } from "node:fs";
import { crc32 } from "node:zlib";
import { ifPresent, removeFile, writeAtomically } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import type { FileState } from "./entries.js";

const HEAD = 16;
const FIELDS = 5;
const HASH = 32;

/** Returns the timestamp resolution in ms. A second write within one tick may not change the times. */
const tickOf = (stats: Stats) => (stats.ctimeMs % 1000 === 0 ? 2100 : 25);

/** What git ignored at the time of a scan. Every path here is also an entry of the baseline. */
export interface Ignoring {
  /** The checksum of the ignore rules. While it stays the same, only changed files need matching again. */
  checksum?: number;
  /** The files that a rule matched, and whether each was ignored, which a tracked file is not. */
  matched: Map<string, boolean>;
  /** The folders in which only tracked paths were listed. */
  trackedOnly: Set<string>;
}

export class Baseline {
  /** The `seq` of the last ledger record that this baseline reflects. */
  seq = 0;
  ignoring: Ignoring = { matched: new Map(), trackedOnly: new Set() };
  readonly paths: string[];
  #stats: Float64Array;
  #hashes: Buffer;
  readonly #others: Record<number, FileState>;
  #indexes: Map<string, number> | undefined;
  #inodes: Set<number | undefined> | undefined;
  /** For each hard-linked inode, the indexes of up to two entries that share it. */
  #hardLinks: Map<number | undefined, number[]> | undefined;

  constructor(
    paths: string[] = [],
    stats = new Float64Array(0),
    hashes: Buffer = Buffer.alloc(0),
    others = {},
  ) {
    this.paths = paths;
    this.#stats = stats;
    this.#hashes = hashes;
    this.#others = others;
  }

  /** Returns the path's index, or -1. Scans use a fixed order, so `guess` usually saves building a map. */
  indexOf(path: string, guess = -1): number {
    if (this.paths[guess] === path) return guess;
    this.#indexes ??= new Map(this.paths.map((each, index) => [each, index]));
    return this.#indexes.get(path) ?? -1;
  }

  /** Whether the file at `index` has certainly not changed. */
  isUnchanged(index: number, stats: Stats): boolean {
    const saved = this.#stats;
    const at = index * FIELDS;
    return (
      saved[at] === stats.size &&
      saved[at + 1] === stats.mtimeMs &&
      saved[at + 2] === stats.ctimeMs &&
      saved[at + 3] === stats.ino &&
      saved[at + 4] === stats.mode
    );
  }

  isUnknown(index: number): boolean {
    return this.#others[index]?.kind === "unknown";
  }

  /** Whether two scans found the same rules, and the same paths ignored. */
  ignoresAs({ ignoring: other }: Baseline): boolean {
    const { checksum, matched, trackedOnly } = this.ignoring;
    return (
      checksum === other.checksum &&
      matched.size === other.matched.size &&
      trackedOnly.size === other.trackedOnly.size &&
      [...matched].every(([path, isIgnored]) => other.matched.get(path) === isIgnored) &&
      [...trackedOnly].every((folder) => other.trackedOnly.has(folder))
    );
  }

  sizeOf(index: number): number {
    return this.#stats[index * FIELDS] ?? 0;
  }

  hadInode(inode: number): boolean {
    this.#inodes ??= new Set(
      this.paths.flatMap((_, index) => (this.isUnknown(index) ? [] : [this.#stats[index * FIELDS + 3]])),
    );
    return this.#inodes.has(inode);
  }

  blobs(): string[] {
    return this.paths
      .map((_, index) => this.state(index))
      .flatMap((state) => (state.kind === "file" ? [state.blob] : []));
  }

  /** Replaces each entry that `clean` renames or makes `unknown`. Returns whether any changed. */
  drop(clean: (path: string, state: FileState) => { path: string; state: FileState }): boolean {
    let dropped = false;
    for (const [index, was] of this.paths.entries()) {
      const known = this.state(index);
      const { path, state } = clean(was, known);
      if (path === was && (state === known || state.kind !== "unknown")) continue;
      if (path !== was) {
        this.ignoring.matched.delete(was);
        this.ignoring.trackedOnly.delete(was);
      }
      const [size, mtimeMs] = this.#stats.subarray(index * FIELDS);
      this.paths[index] = path;
      this.#others[index] =
        known.kind === "file" && state.kind === "unknown" ? { ...state, stamp: `${size}@${mtimeMs}` } : state;
      this.#hashes.fill(0, index * HASH, (index + 1) * HASH);
      dropped = true;
    }
    this.#indexes = undefined;
    return dropped;
  }

  /** Returns another path of the same file, if the file has hard links. */
  otherName(index: number): string | undefined {
    if (!this.#hardLinks) {
      this.#hardLinks = new Map();
      for (const [at, state] of Object.entries(this.#others)) {
        if (state.kind !== "file") continue;
        this.#hardLinks.set(state.inode, [
          ...(this.#hardLinks.get(state.inode) ?? []).slice(0, 1),
          Number(at),
        ]);
      }
    }
    const other = this.#hardLinks.get(this.#stats[index * FIELDS + 3])?.find((each) => each !== index);
    return other === undefined ? undefined : this.paths[other];
  }

  state(index: number): FileState {
    const mode = this.#stats[index * FIELDS + 4] ?? 0;
    const other = this.#others[index];
    if (other) return other;
    if ((mode & constants.S_IFMT) === constants.S_IFDIR) return { kind: "folder", mode: mode & 0o7777 };
    const blob = this.#hashes.toString("hex", index * HASH, (index + 1) * HASH);
    return { kind: "file", blob, mode: mode & 0o7777 };
  }

  /** Adds an entry that was read at the time `readAt`. */
  add(path: string, stats: Stats, state: FileState, readAt: number): void {
    const settled = stats.ctimeMs < readAt - tickOf(stats);
    const index = this.#grow(path);
    const ctime = settled ? stats.ctimeMs : -1;
    this.#stats.set([stats.size, stats.mtimeMs, ctime, stats.ino, stats.mode], index * FIELDS);
    if (state.kind === "file") this.#hashes.write(state.blob, index * HASH, "hex");
    if (state.kind === "file" ? state.inode : state.kind !== "folder") this.#others[index] = state;
  }

  carryOver(from: Baseline, source: number): void {
    const index = this.#grow(from.paths[source] ?? "");
    for (let field = 0; field < FIELDS; field++)
      this.#stats[index * FIELDS + field] = from.#stats[source * FIELDS + field] ?? 0;
    for (let byte = 0; byte < HASH; byte++)
      this.#hashes[index * HASH + byte] = from.#hashes[source * HASH + byte] ?? 0;
    const other = from.#others[source];
    if (other) this.#others[index] = other;
  }

  save({ home, id }: { home: Home; id: string }): void {
    const count = this.paths.length;
    const { checksum, matched, trackedOnly } = this.ignoring;
    const ignoring = { checksum, matched: [...matched], trackedOnly: [...trackedOnly] };
    const bytes = Buffer.concat([
      Buffer.alloc(HEAD),
      new Uint8Array(this.#stats.buffer, 0, count * FIELDS * 8),
      this.#hashes.subarray(0, count * HASH),
      Buffer.from(JSON.stringify([this.paths, this.#others, ignoring])),
    ]);
    bytes.writeUInt32LE(count, 4);
    bytes.writeDoubleLE(this.seq, 8);
    bytes.writeUInt32LE(crc32(bytes.subarray(4)), 0);
    writeAtomically(home.paths.baseline(id), bytes, { flush: home.flush, staging: home.paths.staging });
  }

  /** Returns undefined if there is no baseline or it is damaged. The next scan then starts afresh. */
  static load({ home, id }: { home: Home; id: string }): Baseline | undefined {
    const path = home.paths.baseline(id);
    const bytes = ifPresent(() => readFileSync(path));
    if (!bytes) return undefined;
    if (bytes.length <= HEAD || bytes.readUInt32LE(0) !== crc32(bytes.subarray(4))) {
      const message = `${path} is damaged. A command that is running now will have no checkpoint.`;
      home.warn({ code: "damage", message });
      return undefined;
    }
    const count = bytes.readUInt32LE(4);
    const hashesAt = HEAD + count * FIELDS * 8;
    const jsonAt = HEAD + count * (FIELDS * 8 + HASH);
    const [paths, others, ignoring = {}] = JSON.parse(bytes.toString("utf8", jsonAt));
    const stats = new Float64Array(new Uint8Array(bytes.subarray(HEAD, hashesAt)).buffer);
    const baseline = new Baseline(paths, stats, bytes.subarray(hashesAt, jsonAt), others);
    baseline.seq = bytes.readDoubleLE(8);
    baseline.ignoring = {
      checksum: ignoring.checksum,
      matched: new Map(ignoring.matched),
      trackedOnly: new Set(ignoring.trackedOnly),
    };
    return baseline;
  }

  /** Deletes the baseline after a refused scan, so that no later command uses it as its "before". */
  static remove({ home, id }: { home: Home; id: string }): void {
    removeFile(home.paths.baseline(id));
  }

  #grow(path: string): number {
    const index = this.paths.push(path) - 1;
    if (index * HASH >= this.#hashes.length) {
      const room = Math.max(4096, index * 4);
      const stats = this.#stats;
      const hashes = this.#hashes;
      this.#stats = new Float64Array(room * FIELDS);
      this.#stats.set(stats);
      this.#hashes = Buffer.concat([hashes], room * HASH);
    }
    return index;
  }
}
