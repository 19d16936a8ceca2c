/** A session's notes, for people. No setting hides them. */

import type { StoreContext } from "../catalog/store-context.js";
import { noteRecords } from "../notes/log.js";
import { foldNotes, type Note } from "../notes/notes.js";
import { maskText } from "../redaction/mask.js";
import { findSession } from "./listing.js";

export interface NotesOptions {
  /** Only this agent's. */
  agent?: string;
  /** Mask what looks like a secret. */
  mask?: boolean;
}

export async function readNotes(
  context: StoreContext,
  reference: string,
  options: NotesOptions,
): Promise<Note[]> {
  const { home } = context;
  const { id } = await findSession(context, reference);
  const notes = foldNotes(noteRecords(home, home.paths.notes(id)), options.agent);
  const find = options.mask && notes.length > 0 && (await context.secretFinder());
  return find ? notes.map((note) => ({ ...note, content: maskText(note.content, find) })) : notes;
}
