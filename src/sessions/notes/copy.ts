import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { TurnlogError } from "../../model/errors.js";
import { removeFile, writeAtomically } from "../../storage/files.js";
import { framed } from "../../storage/framed.js";
import type { Home } from "../../storage/home.js";
import { holding } from "../../storage/lock.js";
import { findTranscript } from "../transcript.js";
import { appendNoteRecords, lockNotes, noteRecords } from "./log.js";
import type { NoteRecord } from "./notes.js";

/** Returns the records of `theirs` that the session lacks. Throws if the two notes logs have diverged. */
export function missingNotes(home: Home, id: string, theirs: NoteRecord[]): NoteRecord[] {
  const ours = new Map([...noteRecords(home, home.paths.notes(id))].map((record) => [record.seq, record]));
  if (theirs.some((record) => ours.has(record.seq) && !isDeepStrictEqual(ours.get(record.seq), record))) {
    throw new TurnlogError(
      "conflict",
      `Session ${id} already exists, and its notes differ from the bundle's. To have both, import it under a new name.`,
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

/** Returns the notes that a fork at record `at` inherits: those written before the origin's next record. */
export function notesAt(records: NoteRecord[], at = Infinity): NoteRecord[] {
  const end = records.findIndex((record) => record.type === "note" && record.after > at);
  return end < 0 ? records : records.slice(0, end);
}

/** The suffix of a marker file in the staging folder, for a session with notes but maybe no transcript. */
const UNPUBLISHED = ".unpublished";

/** If `leftover` is a marker whose session was never published, returns the path of its orphaned notes. */
export function unpublishedNotes(home: Home, leftover: string): string[] {
  const id = basename(leftover, UNPUBLISHED);
  return leftover.endsWith(UNPUBLISHED) && !findTranscript(home, id) ? [home.paths.notes(id)] : [];
}

/** Writes new sessions' notes, by id, and then calls `publish`, so no session appears before its notes. */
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
      for (const path of [...unpublishedNotes(home, marker), marker]) removeFile(path);
  }
}
