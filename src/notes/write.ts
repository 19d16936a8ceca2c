/** Changing a note: at the revision that the writer saw, once for each call, and within the limits. */
import { TurnlogError } from "../model/errors.js";
import type { NoteLog } from "./log.js";
import { applyChange, checkNoteName, type Note, type NoteChange } from "./notes.js";

/** For each agent in each session. */
const LIMITS = { notes: 100, noteBytes: 256 * 1024, totalBytes: 1024 * 1024 };

export interface Written {
  note: Note;
  /** This call had been made before, and `note` is what it made then. */
  replayed: boolean;
}

const tooLarge = (why: string) => new TurnlogError("too_large", `Nothing was written: ${why}`);

function checkSize(bytes: number): void {
  if (bytes > LIMITS.noteBytes)
    throw tooLarge(`a note may hold ${LIMITS.noteBytes} bytes, not ${bytes}. Shorten it, or split it.`);
}

function checkRoom(notes: Map<string, Note>, note: Note): void {
  const sizeOf = (each?: Note) => Buffer.byteLength(each?.content ?? "");
  checkSize(sizeOf(note));
  if (!notes.has(note.name) && notes.size >= LIMITS.notes)
    throw tooLarge(`there are ${LIMITS.notes} notes, which is the limit. Write over one of them.`);
  const growth = sizeOf(note) - sizeOf(notes.get(note.name));
  const total = [...notes.values()].reduce((sum, each) => sum + sizeOf(each), growth);
  if (growth > 0 && total > LIMITS.totalBytes)
    throw tooLarge(`all notes may hold ${LIMITS.totalBytes} bytes, not ${total}. Shorten another first.`);
}

function checkRevision({ name, revision }: NoteChange, current = 0): void {
  if (revision === current + 1) return;
  const message =
    current === 0
      ? `There is no note "${name}": its current revision is 0. Give that as expected_revision to create it.`
      : `The current revision of "${name}" is ${current}, not ${revision - 1}. Read it again, then give expected_revision ${current}.`;
  throw new TurnlogError("conflict", `Nothing was written. ${message}`, { details: { revision: current } });
}

const asksTheSame = (a: NoteChange, b: NoteChange) =>
  a.name === b.name && a.mode === b.mode && a.revision === b.revision && a.content === b.content;

/** `change.revision` is the one that it would make. */
export async function writeNote(log: NoteLog, change: NoteChange): Promise<Written> {
  checkNoteName(change.name);
  checkSize(Buffer.byteLength(change.content));
  return log.change((append, time) => {
    const notes = new Map<string, Note>();
    let reused = false;
    for (const record of log.records()) {
      if (record.type !== "note" || record.agent !== change.agent) continue;
      const note = applyChange(notes.get(record.name), record);
      notes.set(note.name, note);
      if (change.callId === undefined || record.callId !== change.callId) continue;
      if (asksTheSame(record, change)) return { note, replayed: true };
      // Small servers give each reply the same ids, so once the conversation has moved on, it is a new call.
      reused ||= record.after === change.after;
    }
    if (reused) {
      const message = `Nothing was written: call ${change.callId} has made another change. Make a new call.`;
      throw new TurnlogError("conflict", message);
    }
    checkRevision(change, notes.get(change.name)?.revision);
    const note = applyChange(notes.get(change.name), { ...change, time });
    checkRoom(notes, note);
    append(change);
    return { note, replayed: false };
  });
}
