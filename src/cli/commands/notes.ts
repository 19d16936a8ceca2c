import { TurnlogError } from "../../model/errors.js";
import { clip } from "../../model/text.js";
import type { Note } from "../../notes/notes.js";
import { byteSize, localTime } from "../figures.js";
import { type Run, sessionOperand } from "../invocation.js";
import { safe } from "../safe-text.js";
import { printTable } from "../table.js";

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

export const run: Run = async (invocation) => {
  const { operand, second, options, out } = invocation;
  const name = options.continue ? operand : second;
  const store = await invocation.store();
  const notes = await store.notes(await sessionOperand(invocation), {
    agent: options.agent,
  });
  if (name !== "") {
    const note = named(notes, name);
    if (note.incomplete) out.note("turnlog: warning: Damage took a piece of this note.");
    if (out.json) return out.value(note);
    if (options.raw && !out.terminal) return out.write(note.content);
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
};
