/** Finding damage in a notes log, and taking it out. */
import type { Damage } from "../storage/codec.js";
import type { Home } from "../storage/home.js";
import { mendLog } from "../storage/salvage.js";
import { isNoteRecord, noteItems } from "./log.js";

/** A torn tail is none: it was never acknowledged, and may be on its way. */
export function notesDamage(home: Home, id: string): Damage[] {
  const damage: Damage[] = [];
  for (const item of noteItems(home.paths.notes(id))) if (item.kind === "damaged") damage.push(item);
  return damage;
}

/** The caller holds the lock. */
export const mendNotes = (home: Home, id: string): void => mendLog(home, home.paths.notes(id), isNoteRecord);
