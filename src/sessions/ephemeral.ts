import type { SessionRecord } from "../model/records.js";
import { jsonLines } from "../storage/json-lines.js";
import { Appender } from "./appender.js";
import { emptyFold, foldRecord } from "./fold.js";

/** A transcript that is kept only in memory. */
export class EphemeralTranscript extends Appender {
  readonly id: string;
  readonly fold = emptyFold();
  readonly records: SessionRecord[] = [];
  protected readonly now: () => Date;

  constructor(id: string, now: () => Date) {
    super();
    this.id = id;
    this.now = now;
  }

  /** Creates an in-memory copy of a session, to which a dry run can append. */
  static copying(id: string, now: () => Date, records: Iterable<SessionRecord>): EphemeralTranscript {
    const copy = new EphemeralTranscript(id, now);
    for (const record of records) {
      copy.records.push(record);
      foldRecord(copy.fold, record);
    }
    return copy;
  }

  backwards(): Iterable<SessionRecord> {
    return this.records.toReversed();
  }

  write(records: SessionRecord[]): void {
    // Encoding applies the same limits as on disk, and detaches the records from the caller's objects.
    const copies = records.map((record) => JSON.parse(jsonLines.encode(record).toString()));
    for (const { crc: _, ...record } of copies) {
      this.records.push(record);
      foldRecord(this.fold, record);
    }
  }
}
