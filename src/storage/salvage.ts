/** Removes damage from a framed log that only turnlog writes. */
import { readFileSync } from "node:fs";
import { plural } from "../model/text.js";
import { hasRecordHead } from "../model/validate.js";
import { viewing } from "./file-view.js";
import { ifPresent, writeAtomically } from "./files.js";
import { framed, salvageFrame } from "./framed.js";
import type { Home } from "./home.js";

/**
 * Appends a log's unreadable bytes to its `.torn` file, and returns the recoverable records for the caller to
 * write back. Returns undefined if the log is undamaged. The caller holds the log's lock.
 */
export function setDamageAside<T>(
  home: Home,
  path: string,
  isSound: (record: unknown) => boolean = hasRecordHead,
): T[] | undefined {
  const records: T[] = [];
  const damaged: Buffer[] = [];
  ifPresent(() =>
    viewing(path, (view) => {
      for (const item of framed.read(view, 0, view.size)) {
        const record = item.kind === "record" ? item.record : salvageFrame(view, item);
        if (isSound(record)) records.push(record as T);
        if (item.kind !== "record" || !isSound(record))
          damaged.push(view.bytes(item.offset, item.end - item.offset));
      }
    }),
  );
  if (damaged.length === 0) return undefined;
  const kept = home.paths.torn(path);
  const bytes = Buffer.concat([ifPresent(() => readFileSync(kept)) ?? Buffer.alloc(0), ...damaged]);
  writeAtomically(kept, bytes, { flush: true, staging: home.paths.staging });
  const message = `Moved ${plural(damaged.length, "damaged range")} of ${path} to ${kept}.`;
  home.warn({ code: "damage", message });
  return records;
}

/** Moves a log's damaged bytes to its `.torn` file, and rewrites the log with the remaining records. */
export function repairLog(home: Home, path: string, isSound?: (record: unknown) => boolean): void {
  const records = setDamageAside<object>(home, path, isSound);
  const { staging } = home.paths;
  if (records) writeAtomically(path, Buffer.concat(records.map(framed.encode)), { flush: true, staging });
}
