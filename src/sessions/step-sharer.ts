import type { Format, SessionRecord } from "../model/records.js";
import { type FileView, viewing } from "../storage/file-view.js";
import { SHARED_STEPS_FORMAT } from "../storage/format-version.js";
import type { Home } from "../storage/home.js";
import { tryRaiseFormat } from "../storage/store-log.js";
import { dependenciesOf, isSharing, withoutRepeats } from "./shared-steps.js";
import {
  isStep,
  type StepItem,
  stepFinder,
  storedItems,
  storedItemsBackwards,
  type TranscriptFile,
} from "./transcript.js";

/** A shorter transcript has too little to save to be worth a store that an older turnlog cannot open. */
const WORTH_SHARING_BYTES = 128 * 1024;
const LOOK_BACK_BYTES = 4 * 1024 * 1024;

/** The last two steps, newest first. If they are at the `expected` offsets, the messages between them are not read. */
function lastSteps(view: FileView, format: Format, expected: number[]): StepItem[] {
  const there = expected.map((offset) => storedItems(view, format, offset).next().value).filter(isStep);
  if (there.length === 2) return there;
  const found: StepItem[] = [];
  for (const item of storedItemsBackwards(view, format)) {
    if (isStep(item)) found.push(item);
    if (found.length === 2 || item.offset < view.size - LOOK_BACK_BYTES) break;
  }
  return found;
}

/** Gives the form in which a writer stores each record: as it is, but for a step that repeats earlier ones. */
export function stepSharer(home: Home, file: TranscriptFile): (record: SessionRecord) => SessionRecord {
  let raised = false;
  let expected: number[] = [];
  return (record) => {
    if (record.type !== "step") return record;
    const shorter = viewing(file.path, (view) => {
      if (view.size < WORTH_SHARING_BYTES) return record;
      const last = lastSteps(view, file.format, expected);
      expected = [view.size, ...last.map(({ offset }) => offset)].slice(0, 2);
      const offsets = new Map(last.map((item) => [item.record.seq, item.offset]));
      const previous = last.map((item) => item.record);
      const step = withoutRepeats(record, previous, stepFinder(view, file.format, offsets));
      if (isSharing(step))
        step.shared.offsets = dependenciesOf(step).map((seq) => [seq, offsets.get(seq) ?? 0]);
      return step;
    });
    if (shorter !== record) raised ||= tryRaiseFormat(home, SHARED_STEPS_FORMAT);
    return raised ? shorter : record;
  };
}
