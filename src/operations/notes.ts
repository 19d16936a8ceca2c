import type { StoreContext } from "../catalog/store-context.js";
import { checkOptions, MASK_ONLY, type OptionsOf, text } from "../model/options.js";
import type { Summary } from "../model/summary.js";
import { maskText } from "../secrets/mask.js";
import { foldNotes, type Note } from "../sessions/notes/notes.js";

export const NOTES_OPTIONS = {
  agent: text().flag("--agent NAME", "only this agent's notes"),
  ...MASK_ONLY,
};
export type NotesOptions = OptionsOf<typeof NOTES_OPTIONS>;

/** Returns a session's notes for a person to read. The settings that hide notes from a model do not apply. */
export async function readNotes(
  context: StoreContext,
  session: Summary,
  options: NotesOptions,
): Promise<Note[]> {
  checkOptions("notes", NOTES_OPTIONS, options);
  const notes = foldNotes(await context.storage.notes(session), options.agent);
  const find =
    (options.mask ?? context.options.mask) &&
    notes.length > 0 &&
    (await context.secretFinder(session.workdir ?? undefined));
  return find ? notes.map((note) => ({ ...note, content: maskText(note.content, find) })) : notes;
}
