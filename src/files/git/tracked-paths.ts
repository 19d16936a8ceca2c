/**
 * Reads which paths git tracks from its index file, as gitformat-index(5) describes it. Reading the file is
 * quicker than starting git, works without git, and leaves no cache that could be out of date.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ifPresent } from "../../storage/files.js";

const HEADER_BYTES = 12;
/** The times, inode, mode, owner and size that start each entry. */
const STAT_BYTES = 40;
const HAS_EXTENDED_FLAGS = 0x4000;

/** Paths are held with one character for each byte, so that strings sort in the index's own order. */
const toBytes = (path: string) => Buffer.from(path).toString("latin1");
const fromBytes = (path: string) => Buffer.from(path, "latin1").toString();

interface IndexFile {
  paths: string[];
  /** The extension of a split index, which names the shared index that has the other entries. */
  link?: Buffer;
}

/** Throws a `RangeError` if the file is damaged, or of an unknown version. */
function parseIndex(bytes: Buffer, hashBytes: number): IndexFile {
  const text = bytes.toString("latin1");
  const version = bytes.readUInt32BE(4);
  if (!text.startsWith("DIRC") || version < 2 || version > 4) throw new RangeError("its format is unknown");
  const paths: string[] = [];
  let at = HEADER_BYTES;
  let path = "";
  for (let left = bytes.readUInt32BE(8); left > 0; left--) {
    const flagsAt = at + STAT_BYTES + hashBytes;
    let nameAt = flagsAt + ((text.charCodeAt(flagsAt) << 8) & HAS_EXTENDED_FLAGS ? 4 : 2);
    let kept = "";
    if (version === 4) {
      // The name starts with a varint: the number of bytes to drop from the end of the previous path.
      let dropped = -1;
      do dropped = (dropped + 1) * 128 + (text.charCodeAt(nameAt) & 127);
      while (text.charCodeAt(nameAt++) & 128);
      kept = path.slice(0, path.length - dropped);
    }
    const end = text.indexOf("\0", nameAt);
    if (end < 0) throw new RangeError("it is cut short");
    path = kept + text.slice(nameAt, end);
    paths.push(path);
    // Before version 4, entries are padded to a multiple of eight bytes.
    at = version === 4 ? end + 1 : at + ((end - at + 8) & ~7);
  }
  let link: Buffer | undefined;
  while (at < bytes.length - hashBytes) {
    const end = at + 8 + bytes.readUInt32BE(at + 4);
    if (text.startsWith("link", at)) link = bytes.subarray(at + 8, end);
    at = end;
  }
  if (at !== bytes.length - hashBytes) throw new RangeError("it is cut short");
  return { paths, link };
}

/** Returns the positions below `limit` that are set in an EWAH bitmap: runs of equal words, and literal words. */
function setBits(bitmap: Buffer, limit: number): Set<number> {
  const bits = new Set<number>();
  const wordAt = (index: number) => bitmap.readBigUInt64BE(8 + index * 8);
  let position = 0;
  for (let index = 0; bitmap.length > 0 && index < bitmap.readUInt32BE(4); ) {
    const marker = wordAt(index++);
    const runEnd = position + Number((marker >> 1n) & 0xffffffffn) * 64;
    if (marker & 1n) for (; position < Math.min(runEnd, limit); position++) bits.add(position);
    position = runEnd;
    for (let literals = Number(marker >> 33n); literals > 0; literals--) {
      const word = wordAt(index++);
      for (let bit = 0n; bit < 64n; bit++, position++) if ((word >> bit) & 1n) bits.add(position);
    }
  }
  return bits;
}

/** Returns the sorted paths in the index in `gitFolder`. A repository with no index tracks nothing. */
export function readIndex(gitFolder: string, hashBytes: number): string[] {
  const bytes = ifPresent(() => readFileSync(join(gitFolder, "index")));
  if (!bytes) return [];
  const { paths, link } = parseIndex(bytes, hashBytes);
  const sharedId = link?.toString("hex", 0, hashBytes) ?? "";
  if (!link || /^0+$/.test(sharedId)) return paths;
  const shared = parseIndex(readFileSync(join(gitFolder, `sharedindex.${sharedId}`)), hashBytes).paths;
  const deleted = setBits(link.subarray(hashBytes), shared.length);
  // An entry with no name only replaces the details of a shared entry.
  return [...shared.filter((_, index) => !deleted.has(index)), ...paths.filter(Boolean)].sort();
}

/** Looks up the paths that `readIndex` returned. */
export class TrackedPaths {
  readonly #paths: string[];
  readonly #ignoreCase: boolean;
  /** The paths as they are compared, sorted. */
  readonly #keys: string[];
  #pathsByKey: Map<string, string> | undefined;

  constructor(paths: string[], ignoreCase: boolean) {
    this.#paths = paths;
    this.#ignoreCase = ignoreCase;
    this.#keys = ignoreCase ? paths.map((path) => path.toLowerCase()).sort() : paths;
  }

  has(path: string): boolean {
    const key = this.#keyOf(path);
    return this.#keys[this.#firstFrom(key)] === key;
  }

  /** Returns the names in the folder `prefix`, which ends in a slash, that are tracked or hold tracked paths. */
  namesIn(prefix: string): string[] {
    const key = this.#keyOf(prefix);
    const names = new Set<string>();
    for (let index = this.#firstFrom(key); this.#keys[index]?.startsWith(key); index++) {
      const [name] = this.#pathAt(index).slice(key.length).split("/", 1);
      // Git never writes these names, and a scan that followed them would leave the folder.
      if (name && name !== "." && name !== "..") names.add(name);
    }
    return Array.from(names, fromBytes);
  }

  /** Returns the path, in git's own spelling, of the key at `index`. */
  #pathAt(index: number): string {
    const key = this.#keys[index] ?? "";
    if (!this.#ignoreCase) return key;
    this.#pathsByKey ??= new Map(this.#paths.map((path) => [path.toLowerCase(), path]));
    return this.#pathsByKey.get(key) ?? key;
  }

  #keyOf(path: string): string {
    // On macOS git stores names composed, in whichever Unicode form the disk has them.
    const key = toBytes(process.platform === "darwin" ? path.normalize() : path);
    return this.#ignoreCase ? key.toLowerCase() : key;
  }

  /** Returns the position of the first key that is not less than `key`. */
  #firstFrom(key: string): number {
    let low = 0;
    let high = this.#keys.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#keys[middle] ?? "") < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
