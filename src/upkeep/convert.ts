import { rmSync } from "node:fs";
import { TurnlogError } from "../model/errors.js";
import type { Format } from "../model/records.js";
import { lockSession } from "../sessions/session-lock.js";
import { staging } from "../sessions/staged.js";
import { CODECS, items, reportDamage, requireTranscript } from "../sessions/transcript.js";
import { viewing } from "../storage/file-view.js";
import { flushFolder } from "../storage/files.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { LogWriter } from "../storage/log-writer.js";

/** The old file goes only once the new one is durable. If both are left, they hold the same records. */
export function convertSession(home: Home, id: string, format: Format): Promise<void> {
  return holding(lockSession(home, id), async () => {
    const old = requireTranscript(home, id);
    if (old.format === format) return;
    await staging({ ...home, flush: true }, id, format, (staged) => {
      let [edits, torn] = [0, false];
      viewing(old.path, (view) => {
        for (const item of items(view, old.format)) {
          if (item.kind === "record") staged.write([item.record]);
          else if (item.kind === "edited") reportDamage(home, old.path, item, ++edits);
          else if (item.kind === "torn") torn = true;
          else {
            throw new TurnlogError(
              "conflict",
              `Bytes ${item.offset} to ${item.end} of ${old.path} are damaged, and converting would discard them. ` +
                `To go on without them, fork the session and convert the fork.`,
            );
          }
        }
      });
      // Opening the log for writing sets its torn tail aside.
      if (torn) new LogWriter(home, old.path, CODECS[old.format]).close();
      staged.publish();
    });
    rmSync(old.path);
    flushFolder(home.paths.sessions);
  });
}
