/** Stand-ins for a session's writer and lock, for dry runs. */
import type { Format, SessionRecord } from "../model/records.js";
import type { Summary } from "../model/summary.js";
import type { Home } from "../storage/home.js";
import { Appender } from "./appender.js";
import { emptyFold, type Fold, foldRecord, loadFold } from "./fold.js";
import { isWritingHere, lockSession } from "./session-lock.js";
import { summarize } from "./summarize.js";
import { findTranscript, type TranscriptFile, transcriptFile } from "./transcript.js";

/** Accepts records for a new or stored session, and updates only its summary. Writes nothing. */
export class PreviewTranscript extends Appender {
  readonly id: string;
  readonly file: TranscriptFile;
  readonly fold: Fold;
  protected readonly now: () => Date;

  /** `format` applies only if the session is not in the store yet. */
  constructor(home: Home, id: string, format: Format) {
    super();
    const stored = findTranscript(home, id);
    this.id = id;
    this.file = stored ?? transcriptFile(home, id, format);
    this.fold = stored ? loadFold(home, stored) : emptyFold();
    this.now = home.now;
  }

  write(records: SessionRecord[]): void {
    for (const record of records) foldRecord(this.fold, record);
  }

  summary(): Summary {
    return summarize(this.file, this.fold);
  }
}

/** Throws if another process is running the session, as a real change would. */
export async function checkWritable(home: Home, id: string): Promise<void> {
  if (!isWritingHere(home, id)) (await lockSession(home, id)).release();
}
