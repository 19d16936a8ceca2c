import { TurnlogError } from "../model/errors.js";
import type { Draft, SessionRecord } from "../model/records.js";
import type { Fold } from "./fold.js";
import { isRecord } from "./transcript.js";

/** The growing end of a transcript: in the store, being built for it, or only in memory. */
export abstract class Appender {
  abstract readonly id: string;
  abstract readonly fold: Fold;
  protected abstract now(): Date;

  /** Appends records as they are: all of them or, if it throws, none. */
  abstract write(records: SessionRecord[]): void;

  /** Numbers and dates the drafts, and appends them. */
  append(drafts: Draft[]): SessionRecord[] {
    const now = this.now().toISOString();
    const records = drafts.map((draft, index) => {
      const seq = this.fold.state.revision + 1 + index;
      // `seq`, `time` and `type` lead every record, for the person reading a line of it.
      const record = Object.assign({ seq, time: now, type: draft.type }, draft);
      record.time ??= now;
      if (draft.usage && draft.usage.key === undefined)
        record.usage = { ...draft.usage, key: `${this.id}:${seq}` };
      // What is acknowledged must be read back, so it passes the reader's own check first.
      if (isRecord(record)) return record;
      throw new TurnlogError("bad_input", `A field of the ${draft.type} record has the wrong type.`);
    });
    this.write(records);
    return records;
  }
}
