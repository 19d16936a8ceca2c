/**
 * Cold storage. A log at `path` may give way to a pack at `path.pack`, whose first entry is the log and whose
 * others are all the blobs that it refers to. While both exist, the plain file is the truth.
 */
import { dirname, join } from "node:path";
import { explained, TurnlogError } from "../model/errors.js";
import { asNumber } from "../model/json.js";
import { isBlobHash } from "../model/validate.js";
import { ifPresent, namesIn } from "./files.js";
import type { Home } from "./home.js";
import { Pack, type PackEntry, readingPack } from "./pack.js";

export const PACKED = ".pack";

/** The pack whose log was opened last. A blob that is asked for next is most likely its. */
let lastOpened = "";

export interface Bytes {
  size: number;
  mtimeMs: number;
  inode: number;
  /** Gives how many bytes were read, which is fewer only at the end. */
  read(target: Buffer, offset: number): number;
  close(): void;
}

/** The log as it was, time and all. A damaged block reads as zeros, which any reader of logs reports and skips. */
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

/** What `look` finds in each of the store's packs. One that cannot be opened is reported with its session, not here. */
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
      if (!(explained(error) instanceof TurnlogError)) throw error;
    }
    if (found?.length) lastOpened = path;
    yield* found ?? [];
  }
}
