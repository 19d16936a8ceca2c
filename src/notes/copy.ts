/** Giving a session the notes of another copy of it: a fork's origin, or a bundle. */
import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../model/errors.js";
import type { Home } from "../storage/home.js";
import { holding } from "../storage/lock.js";
import { appendNoteRecords, lockNotes, noteRecords } from "./log.js";
import type { NoteRecord } from "./notes.js";

/** The records that the session lacks. It refuses unless one log is the start of the other. */
export function missingNotes(home: Home, id: string, theirs: NoteRecord[]): NoteRecord[] {
  const ours = new Map([...noteRecords(home, home.paths.notes(id))].map((record) => [record.seq, record]));
  if (theirs.some((record) => ours.has(record.seq) && !isDeepStrictEqual(ours.get(record.seq), record))) {
    throw new TurnlogError(
      "conflict",
      `Session ${id} is here already, and has other notes than the bundle. To have both, import it under a new name.`,
      { hint: "as-name" },
    );
  }
  const last = [...ours.keys()].at(-1) ?? 0;
  return theirs.filter(({ seq }) => seq > last);
}

export async function adoptNotes(home: Home, id: string, theirs: NoteRecord[]): Promise<void> {
  if (theirs.length === 0) return;
  await holding(lockNotes(home, id), () => {
    const missing = missingNotes(home, id, theirs);
    if (missing.length > 0) appendNoteRecords(home, id, missing);
  });
}

/** A fork at record `at` has the notes as they were until the next record came. From then on each has its own. */
export function forkNotes(home: Home, origin: string, fork: string, at = Infinity): Promise<void> {
  const records = [...noteRecords(home, home.paths.notes(origin))];
  const end = records.findIndex((record) => record.type === "note" && record.after > at);
  return adoptNotes(home, fork, end < 0 ? records : records.slice(0, end));
}
