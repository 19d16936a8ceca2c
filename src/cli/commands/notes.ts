import { TurnlogError } from "../../model/errors.js";
import { byteSize, localTime } from "../../model/figures.js";
import { clip } from "../../model/text.js";
import { NOTES_OPTIONS } from "../../operations/notes.js";
import type { Note } from "../../sessions/notes/notes.js";
import { defineCommand } from "../command.js";
import { printTable } from "../print/table.js";
import { safe } from "../safe-text.js";

function named(notes: Note[], name: string): Note {
  const found = notes.filter((note) => note.name === name);
  if (found.length > 1) {
    const agents = found.map(({ agent }) => agent).join(", ");
    throw new TurnlogError(
      "ambiguous",
      `Several agents have a note "${name}": ${agents}. Choose with --agent.`,
    );
  }
  if (found[0]) return found[0];
  throw new TurnlogError(
    "not_found",
    `There is no note "${clip(name, 80)}". Leave out the name to list them.`,
  );
}

export const notes = defineCommand({
  operand: "S [NAME]",
  about: "list a session's notes, or print one",
  options: NOTES_OPTIONS,
  async run(invocation) {
    const { words, options, flags, out } = invocation;
    const [, name = ""] = words;
    const store = await invocation.store();
    const notes = await store.notes(invocation.operand, options);
    if (name !== "") {
      const note = named(notes, name);
      if (note.incomplete) out.note("turnlog: warning: Damage took a piece of this note.");
      if (out.json) return out.value(note);
      if (flags.raw && !out.terminal) return out.write(note.content);
      return out.line(safe(note.content).replace(/\n$/, ""));
    }
    if (out.json) return out.value({ notes });
    if (notes.length === 0)
      return out.note('No notes. A model writes them with the notes tool, once "continuity" is on.');
    await printTable<Note>(
      out,
      [
        { title: "NAME", value: (note) => note.name, style: () => "cyan" },
        { title: "AGENT", value: (note) => note.agent },
        { title: "REVISION", value: (note) => String(note.revision), right: true },
        { title: "SIZE", value: (note) => byteSize(Buffer.byteLength(note.content)), right: true },
        { title: "UPDATED", value: (note) => localTime(note.updatedAt) },
      ],
      notes,
    );
  },
});
