import type { Draft, Format, Header } from "../model/records.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { lockNames, lockSession } from "./session-lock.js";
import { staging } from "./staged.js";
import { TranscriptWriter } from "./writer.js";

/** Creates a session, as its running writer. Gives nothing unless `isNameFree` holds under the names lock. */
export async function createSession(
  home: Home,
  header: Header & Draft,
  format: Format,
  isNameFree: () => boolean,
): Promise<TranscriptWriter | undefined> {
  const lock = await lockSession(home, header.id, { running: true });
  let writer: TranscriptWriter | undefined;
  try {
    writer = await holding(lockNames(home), () => {
      if (!isNameFree()) return undefined;
      return staging(home, header.id, format, (staged) => {
        staged.append([header]);
        staged.publish();
        return new TranscriptWriter(home, staged.file, lock);
      });
    });
    return writer;
  } finally {
    if (!writer) lock.release();
  }
}
