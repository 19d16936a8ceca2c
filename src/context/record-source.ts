/** Wraps a transcript and its blobs as a `RecordSource`, so that building a request needs no other I/O. */

import type { EphemeralTranscript } from "../sessions/ephemeral.js";
import { readRecords, recordsBackwards, requireTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { type BlobBatch, tryReadBlob } from "../storage/blobs.js";
import type { Home } from "../storage/home.js";
import type { Blobs } from "./media.js";
import type { RecordSource } from "./window/replay.js";

/** Returns a blob reader that only warns, once, about a lost blob, so that the session stays usable. */
function blobsOf(home: Home, memory?: BlobBatch): Blobs {
  const lost = new Set<string>();
  return (hash) => {
    const bytes = memory?.startingWith(hash) ?? tryReadBlob(home, hash);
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
    blobs: blobsOf(home),
    forwards: () => readRecords(home, file),
    backwards: () => recordsBackwards(file, home),
  };
}

export function openSource(
  home: Home,
  transcript: TranscriptWriter | EphemeralTranscript,
  memory?: BlobBatch,
): RecordSource {
  return {
    blobs: blobsOf(home, memory),
    backwards: () => transcript.backwards(),
    forwards: () =>
      transcript instanceof TranscriptWriter ? readRecords(home, transcript.file) : transcript.records,
  };
}
