import type { RecordOf, SessionRecord } from "../model/records.js";
import { viewing } from "../storage/file-view.js";
import { SHARED_STEPS_FORMAT } from "../storage/format-version.js";
import type { Home } from "../storage/home.js";
import { tryRaiseFormat } from "../storage/store-log.js";
import { dependenciesOf, isSharing, withoutRepeats } from "./shared-steps.js";
import { stepFinder, storedItemsBackwards, type TranscriptFile } from "./transcript.js";

/** A shorter transcript has too little to save to be worth a store that an older turnlog cannot open. */
const WORTH_SHARING_BYTES = 128 * 1024;
const LOOK_BACK_BYTES = 4 * 1024 * 1024;

/** Gives the form in which a writer stores each record: as it is, but for a step that repeats earlier ones. */
export function stepSharer(home: Home, file: TranscriptFile): (record: SessionRecord) => SessionRecord {
  let raised = false;
  return (record) => {
    if (record.type !== "step") return record;
    const shorter = viewing(file.path, (view) => {
      if (view.size < WORTH_SHARING_BYTES) return record;
      const previous: RecordOf<"step">[] = [];
      const offsets = new Map<number, number>();
      for (const item of storedItemsBackwards(view, file.format)) {
        if (item.kind === "record" && item.record.type === "step") {
          previous.push(item.record);
          offsets.set(item.record.seq, item.offset);
        }
        if (previous.length === 2 || item.offset < view.size - LOOK_BACK_BYTES) break;
      }
      const step = withoutRepeats(record, previous, stepFinder(view, file.format, offsets));
      if (isSharing(step))
        step.shared.offsets = dependenciesOf(step).map((seq) => [seq, offsets.get(seq) ?? 0]);
      return step;
    });
    if (shorter !== record) raised ||= tryRaiseFormat(home, SHARED_STEPS_FORMAT);
    return raised ? shorter : record;
  };
}
