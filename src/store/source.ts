/** A transcript and its blobs, as the pure code in context/ reads them. */
import type { Blobs } from "../projection/media.js";
import type { RecordSource } from "../projection/window/replay.js";
import type { EphemeralTranscript } from "../sessions/ephemeral.js";
import { itemsBackwards, readRecords, reportDamage, requireTranscript } from "../sessions/transcript.js";
import { TranscriptWriter } from "../sessions/writer.js";
import { type BlobBatch, tryReadBlob } from "../storage/blobs.js";
import { FileView } from "../storage/file-view.js";
import type { Home } from "../storage/home.js";

/** A lost picture must not cost the session, so it is a warning, once, and a placeholder. */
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
    *backwards() {
      const view = new FileView(file.path);
      try {
        let harmed = 0;
        for (const item of itemsBackwards(view, file.format)) {
          if (item.kind === "record") yield item.record;
          // A torn tail is a write in progress, or one that the next writer will mend and report.
          else if (item.kind !== "torn") reportDamage(home, file.path, item, ++harmed);
        }
      } finally {
        view.close();
      }
    },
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
