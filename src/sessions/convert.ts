import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../model/errors.js";
import type { Format } from "../model/records.js";
import { keepingBlobs } from "../storage/blobs.js";
import { viewing } from "../storage/file-view.js";
import { flushFolder, removeFile } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { LogWriter } from "../storage/log-writer.js";
import { markChanged } from "./changes.js";
import { hiddenBy } from "./files.js";
import { foldAfresh } from "./fold.js";
import { unpackTranscript } from "./packed.js";
import { lockSession } from "./session-lock.js";
import { staging } from "./staged.js";
import {
  CODECS,
  items,
  readRecords,
  reportDamage,
  requireTranscript,
  type TranscriptFile,
} from "./transcript.js";

/** Removes the `.jsonl` that an interrupted conversion left beside a `.msgpack`. Throws if they conflict. */
function removeSuperseded(home: Home, file: TranscriptFile): void {
  const hidden = hiddenBy(home, file);
  if (!hidden) return;
  const kept = readRecords(home, file);
  try {
    for (const record of readRecords(home, hidden)) {
      if (isDeepStrictEqual(record, kept.next().value)) continue;
      throw new TurnlogError(
        "conflict",
        `${hidden.path} differs from ${file.path}. Move it out of the store, and import it under a new name.`,
        { hint: "as-name" },
      );
    }
  } finally {
    kept.return(undefined);
  }
  removeFile(hidden.path);
}

const wouldDiscard = ({ id, path }: TranscriptFile, damage: { offset: number; end: number }) =>
  new TurnlogError(
    "conflict",
    `Bytes ${damage.offset} to ${damage.end} of ${path} are damaged, and converting would discard them. Repair it first.`,
    { hint: { to: "repair", id } },
  );

/** Throws if the session is running or damaged, as `convertSession` would. Converts nothing. */
export function checkConvertible(home: Home, id: string, format: Format): Promise<void> {
  return holding(lockSession(home, id), () => {
    const file = requireTranscript(home, id);
    if (file.format === format) return;
    const damage = foldAfresh(file).damage.first.find(({ kind }) => kind !== "edited" && kind !== "torn");
    if (damage) throw wouldDiscard(file, damage);
  });
}

/** Re-encodes a transcript. The old file is removed only once the new file is durable. */
export function convertSession(home: Home, id: string, format: Format): Promise<void> {
  // Lock out garbage collection. It could miss both the old and the new file, and so delete their blobs.
  return holding(lockSession(home, id), () =>
    keepingBlobs(home, async () => {
      const old = requireTranscript(home, id);
      removeSuperseded(home, old);
      if (old.format === format) return;
      unpackTranscript(home, old);
      await staging({ ...home, flush: true }, id, format, (staged) => {
        let edits = 0;
        let torn = false;
        viewing(old.path, (view) => {
          for (const item of items(view, old.format)) {
            if (item.kind === "record") staged.write([item.record]);
            else if (item.kind === "edited") reportDamage(home, old.path, item, ++edits);
            else if (item.kind === "torn") torn = true;
            else throw wouldDiscard(old, item);
          }
        });
        markChanged(home, id);
        // Opening the log for writing moves its unfinished last record to the `.torn` file.
        if (torn) new LogWriter(home, old.path, CODECS[old.format]).close();
        staged.publish();
      });
      removeFile(old.path);
      flushFolder(home.paths.sessions);
    }),
  );
}
