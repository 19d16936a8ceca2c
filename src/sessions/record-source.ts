/**
 * Read access to one session's records and blobs. Everything that builds a request reads through this.
 *
 * Reads are synchronous, since a transcript on disk can be read at any place at once. A source that fetches
 * from a database holds only a part of the session. If it is asked for more, it throws `NotLoaded`, and
 * `loadingAsNeeded` fetches that part and runs the reader again.
 */

import type { SessionRecord } from "../model/records.js";
import { tryReadBlob } from "../storage/blobs.js";
import type { Home } from "../storage/home.js";
import { readRecords, recordsBackwards, requireTranscript } from "./transcript.js";

export type RecordStream = Generator<SessionRecord> | AsyncGenerator<SessionRecord>;

export interface Records {
  backwards(): Iterable<SessionRecord>;
  forwards(): Iterable<SessionRecord>;
}

/** Returns a blob's bytes, or undefined if the blob is missing or damaged. */
export type Blobs = (hash: string) => Buffer | undefined;

export interface RecordSource extends Records {
  blobs: Blobs;
}

/** Thrown by a source that lacks what it was asked for, and that will have it once `load` has resolved. */
export class NotLoaded extends Error {
  readonly load: () => Promise<void>;

  constructor(load: () => Promise<void>) {
    super("A part of the session was read before it was loaded.");
    this.load = load;
  }
}

/**
 * Runs `work` until it no longer throws `NotLoaded`. After each run that throws anything, `undo` must take
 * back what that run changed. The first run starts before this function returns.
 */
export async function loadingAsNeeded<T>(work: () => T | Promise<T>, undo?: () => void): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      undo?.();
      if (!(error instanceof NotLoaded)) throw error;
      await error.load();
    }
  }
}

/** Returns a blob reader that only warns, once, about a lost blob, so that the session stays usable. */
export function storedBlobs(home: Home): Blobs {
  const lost = new Set<string>();
  return (hash) => {
    const bytes = tryReadBlob(home, hash);
    if (typeof bytes !== "string") return bytes;
    const message = `${home.paths.blob(hash)} is ${bytes}, so requests go without it. Restore it from a backup or a bundle.`;
    if (!lost.has(hash)) home.warn({ code: "damage", message });
    lost.add(hash);
    return undefined;
  };
}

export function storedSource(home: Home, id: string): RecordSource {
  const file = requireTranscript(home, id);
  return {
    blobs: storedBlobs(home),
    forwards: () => readRecords(home, file),
    backwards: () => recordsBackwards(file, home),
  };
}
