/** Recovers the records of a damaged transcript, and saves a copy of the original file. */

import { closeSync, copyFileSync, existsSync, fdatasyncSync, openSync } from "node:fs";
import type { SessionRecord } from "../model/records.js";
import type { Damage } from "../storage/codec.js";
import { viewing } from "../storage/file-view.js";
import { flushFolder } from "../storage/files.js";
import { salvageFrame } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { isSharing, wholeStep } from "./shared-steps.js";
import { isRecord, items, stepFinder, type TranscriptFile } from "./transcript.js";

/** A damaged range. `recoverable` is true if its record could still be read. */
export type SalvagedDamage = Damage & { recoverable: boolean };

/** Calls `visit` for each recoverable record, and returns the damaged ranges. */
export function salvageRecords(
  file: TranscriptFile,
  visit: (record: SessionRecord) => void,
): SalvagedDamage[] {
  const damage: SalvagedDamage[] = [];
  viewing(file.path, (view) => {
    const stepAt = stepFinder(view, file.format);
    const salvage = (item: Damage) => {
      const record = item.kind === "damaged" && file.format === "msgpack" && salvageFrame(view, item);
      return isRecord(record) && isSharing(record) ? wholeStep(record, stepAt) : record;
    };
    for (const item of items(view, file.format)) {
      const record = item.kind === "record" ? item.record : salvage(item);
      if (isRecord(record)) visit(record);
      if (item.kind !== "record")
        damage.push({ ...item, recoverable: item.kind === "edited" || isRecord(record) });
    }
  });
  return damage;
}

export function keepOriginal(home: Home, file: TranscriptFile, revision: number): string {
  let number = revision;
  // The name may be taken, if the transcript lost its last records and is back at a revision repaired before.
  while (existsSync(home.paths.original(file.id, number))) number++;
  const path = home.paths.original(file.id, number);
  copyFileSync(file.path, path);
  const fd = openSync(path, "r+");
  try {
    fdatasyncSync(fd);
  } finally {
    closeSync(fd);
  }
  flushFolder(home.paths.sessions);
  return path;
}
