/** Giving a session the notes of another copy of it: a fork's origin, or a bundle. */
import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../../model/errors.js";
import { writeAtomically } from "../../storage/files.js";
import { framed } from "../../storage/framed.js";
import type { Home } from "../../storage/home.js";
import { holding } from "../../storage/lock.js";
import { findTranscript } from "../transcript.js";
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
export function notesAt(home: Home, origin: string, at = Infinity): NoteRecord[] {
  const records = [...noteRecords(home, home.paths.notes(origin))];
  const end = records.findIndex((record) => record.type === "note" && record.after > at);
  return end < 0 ? records : records.slice(0, end);
}

/** Ends the name of a marker in the staging folder: the session with that id has notes, and may have no transcript yet. */
const UNPUBLISHED = ".unpublished";

/** The notes log that a killed `publishWithNotes` left with no session, if `leftover` is its marker. */
export function unpublishedNotes(home: Home, leftover: string): string[] {
  const id = basename(leftover, UNPUBLISHED);
  return leftover.endsWith(UNPUBLISHED) && !findTranscript(home, id) ? [home.paths.notes(id)] : [];
}

/** Writes the notes of new sessions, by id, before `publish` makes the sessions appear. So none appears without its notes. */
export function publishWithNotes(home: Home, notes: Map<string, NoteRecord[]>, publish: () => void): void {
  const { flush, paths } = home;
  const markers: string[] = [];
  try {
    for (const [id, records] of notes) {
      if (records.length === 0) continue;
      const marker = join(paths.staging, id + UNPUBLISHED);
      markers.push(marker);
      writeAtomically(marker, "", { flush });
      const bytes = Buffer.concat(records.map((record) => framed.encode(record)));
      writeAtomically(paths.notes(id), bytes, { flush, staging: paths.staging });
    }
    publish();
  } finally {
    for (const marker of markers)
      for (const path of [...unpublishedNotes(home, marker), marker]) rmSync(path, { force: true });
  }
}
