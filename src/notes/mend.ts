/** Finding damage in a notes log, and taking it out. */
import type { Damage } from "../storage/codec.js";
import { writeAtomically } from "../storage/files.js";
import { framed } from "../storage/framed.js";
import type { Home } from "../storage/home.js";
import { setDamageAside } from "../storage/salvage.js";
import { isNoteRecord, noteItems } from "./log.js";
import type { NoteRecord } from "./notes.js";

/** A torn tail is none: it was never acknowledged, and may be on its way. */
export function notesDamage(home: Home, id: string): Damage[] {
  const damage: Damage[] = [];
  for (const item of noteItems(home.paths.notes(id))) if (item.kind === "damaged") damage.push(item);
  return damage;
}

/** The caller holds the lock. */
export function mendNotes(home: Home, id: string): void {
  const path = home.paths.notes(id);
  const records = setDamageAside<NoteRecord>(home, path, isNoteRecord);
  if (records)
    writeAtomically(path, Buffer.concat(records.map(framed.encode)), {
      flush: true,
      staging: home.paths.staging,
    });
}
