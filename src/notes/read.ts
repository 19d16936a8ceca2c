/** A session's notes, for people. No setting hides them. */

import type { Summary } from "../model/summary.js";
import { maskText } from "../redaction/mask.js";
import type { Environment } from "../workspaces/environment.js";
import { noteRecords } from "./log.js";
import { foldNotes, type Note } from "./notes.js";

export interface NotesOptions {
  /** Only this agent's. */
  agent?: string;
  /** Mask what looks like a secret. */
  mask?: boolean;
}

export async function readNotes(
  context: Environment,
  { id, workdir }: Summary,
  options: NotesOptions,
): Promise<Note[]> {
  const { home } = context;
  const notes = foldNotes(noteRecords(home, home.paths.notes(id)), options.agent);
  const find =
    (options.mask ?? context.options.mask) &&
    notes.length > 0 &&
    (await context.secretFinder(workdir ?? undefined));
  return find ? notes.map((note) => ({ ...note, content: maskText(note.content, find) })) : notes;
}
