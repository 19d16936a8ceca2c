import { TurnlogError } from "../model/errors.js";
import type { Draft, SessionRecord } from "../model/records.js";
import type { Fold } from "./fold.js";
import { isRecord } from "./transcript.js";

/** Base class for appending to a transcript, whether it is stored, being staged, or only in memory. */
export abstract class Appender {
  abstract readonly id: string;
  abstract readonly fold: Fold;
  protected abstract now(): Date;

  /** Appends records unchanged: all of them or, if it throws, none. */
  abstract write(records: SessionRecord[]): void;

  /** Adds a sequence number and a time to each draft, and appends the resulting records. */
  append(drafts: Draft[]): SessionRecord[] {
    const now = this.now().toISOString();
    const records = drafts.map((draft, index) => {
      const seq = this.fold.state.revision + 1 + index;
      // `seq`, `time` and `type` come first in every record, to help people who read the file.
      const record = Object.assign({ seq, time: now, type: draft.type }, draft);
      record.time ??= now;
      if (draft.usage && draft.usage.key === undefined)
        record.usage = { ...draft.usage, key: `${this.id}:${seq}` };
      // Apply the reader's validation now, so that every acknowledged record can be read back.
      if (isRecord(record)) return record;
      throw new TurnlogError("bad_input", `A field of the ${draft.type} record has the wrong type.`);
    });
    this.write(records);
    return records;
  }
}
