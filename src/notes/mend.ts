/** Finding damage in a notes log, and taking it out. */
import { appendFileSync } from "node:fs";
import type { Damage } from "../storage/codec.js";
import { viewing } from "../storage/file-view.js";
import { FILE_MODE, writeAtomically } from "../storage/files.js";
import { framed, salvageFrame } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { isNoteRecord, noteItems } from "./log.js";

/** A torn tail is none: it was never acknowledged, and may be on its way. */
export function notesDamage(home: Home, id: string): Damage[] {
  const damage: Damage[] = [];
  for (const item of noteItems(home.paths.notes(id))) if (item.kind === "damaged") damage.push(item);
  return damage;
}

/** Keeps each record that can be had. The bytes of the rest go where a torn tail's go. The caller holds the lock. */
export function mendNotes(home: Home, id: string): void {
  const path = home.paths.notes(id);
  const [kept, cut]: [Buffer[], Buffer[]] = [[], []];
  viewing(path, (view) => {
    for (const item of noteItems(path)) {
      const record = item.kind === "record" ? item.record : salvageFrame(view, item);
      if (isNoteRecord(record)) kept.push(framed.encode(record));
      else cut.push(Buffer.from(view.bytes(item.offset, item.end - item.offset)));
    }
  });
  if (cut.length > 0)
    appendFileSync(home.paths.torn(path), Buffer.concat(cut), { mode: FILE_MODE, flush: true });
  writeAtomically(path, Buffer.concat(kept), { flush: true, staging: home.paths.staging });
}
