/**
 * Cold storage. A log at `path` may be replaced by a compressed pack at `path.pack`, whose first entry is the
 * log and whose other entries are the blobs that the log refers to. If both exist, the plain file is used.
 */
import { dirname, join } from "node:path";
import { TurnlogError, toTurnlogError } from "../model/errors.js";
import { asNumber } from "../model/json.js";
import { isBlobHash } from "../model/validate.js";
import { ifPresent, namesIn } from "./files.js";
import type { Home } from "./home.js";
import { Pack, type PackEntry, readingPack } from "./pack.js";

export const PACKED = ".pack";

/** The most recently used pack. It is searched first, since it most likely has the next blob wanted. */
let lastOpened = "";

export interface Bytes {
  size: number;
  mtimeMs: number;
  inode: number;
  /** Fills `target` from `offset`, and returns the number of bytes read. Do not read past `size`. */
  read(target: Buffer, offset: number): number;
  close(): void;
}

/** Opens the log in a pack, with its original mtime. A damaged block reads as zeros, which readers report. */
export function openPackedLog(path: string): Bytes {
  const pack = new Pack(path + PACKED);
  const [log = { offset: 0, length: 0, about: undefined }] = pack.entries;
  lastOpened = pack.path;
  return {
    size: log.length,
    mtimeMs: asNumber(log.about?.mtimeMs) ?? 0,
    inode: pack.inode,
    read(target, offset) {
      pack.readInto(target, log.offset + offset);
      return target.length;
    },
    close: () => pack.close(),
  };
}

export const blobsIn = (pack: Pack): PackEntry[] => pack.entries.filter(({ name }) => isBlobHash(name));

/** Yields the results of `look` on each pack. Skips unreadable packs, which their sessions report. */
export function* inEachPack<T>({ paths }: Home, look: (pack: Pack) => T[]): Generator<T> {
  function* packs() {
    if (dirname(lastOpened) === paths.packs) yield lastOpened;
    for (const name of namesIn(paths.packs)) if (name.endsWith(PACKED)) yield join(paths.packs, name);
  }
  for (const path of packs()) {
    let found: T[] | undefined;
    try {
      found = ifPresent(() => readingPack(path, look));
    } catch (error) {
      if (!(toTurnlogError(error) instanceof TurnlogError)) throw error;
    }
    if (found?.length) lastOpened = path;
    yield* found ?? [];
  }
}
