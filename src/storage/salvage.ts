/** Clearing damage out of a framed log that only turnlog writes. */
import { readFileSync } from "node:fs";
import { plural } from "../model/text.js";
import { hasRecordHead } from "../model/validate.js";
import { viewing } from "./file-view.js";
import { ifPresent, writeAtomically } from "./files.js";
import { framed, salvageFrame } from "./framed.js";
import type { Home } from "./home.js";

/**
 * Adds what cannot be read to the log's `.torn` file, and gives the records that can be had, for the
 * caller to write back. Nothing if the log is sound. The caller holds its lock.
 */
export function setDamageAside<T>(
  home: Home,
  path: string,
  isSound: (record: unknown) => boolean = hasRecordHead,
): T[] | undefined {
  const records: T[] = [];
  const harmed: Buffer[] = [];
  ifPresent(() =>
    viewing(path, (view) => {
      for (const item of framed.read(view, 0, view.size)) {
        const record = item.kind === "record" ? item.record : salvageFrame(view, item);
        if (isSound(record)) records.push(record as T);
        if (item.kind !== "record" || !isSound(record))
          harmed.push(view.bytes(item.offset, item.end - item.offset));
      }
    }),
  );
  if (harmed.length === 0) return undefined;
  const kept = home.paths.torn(path);
  const bytes = Buffer.concat([ifPresent(() => readFileSync(kept)) ?? Buffer.alloc(0), ...harmed]);
  writeAtomically(kept, bytes, { flush: true, staging: home.paths.staging });
  home.warn({
    code: "damage",
    message: `Moved ${plural(harmed.length, "damaged range")} of ${path} to ${kept}.`,
  });
  return records;
}

/** Sets the damage aside, and writes the rest back. */
export function mendLog(home: Home, path: string, isSound?: (record: unknown) => boolean): void {
  const records = setDamageAside<object>(home, path, isSound);
  const { staging } = home.paths;
  if (records) writeAtomically(path, Buffer.concat(records.map(framed.encode)), { flush: true, staging });
}
