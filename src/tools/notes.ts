/** The `notes` tool. */
import { PAGE_CHARS } from "../artifacts/read.js";
import { TurnlogError } from "../model/errors.js";
import { sha256 } from "../model/hash.js";
import { boundary } from "../model/text.js";
import { checkNoteName, foldNotes, type Note } from "../notes/notes.js";
import { writeNote } from "../notes/write.js";
import { findIn } from "./match.js";
import { cursorsFor, pageOf } from "./pages.js";
import type { ToolRequest, ToolSession } from "./types.js";

const facts = ({ name, revision, content }: Note) => ({
  name,
  revision,
  bytes: Buffer.byteLength(content),
  sha256: sha256(content),
});

const described = (note: Note) => ({
  ...facts(note),
  created_at: note.createdAt,
  updated_at: note.updatedAt,
  incomplete: note.incomplete || undefined,
});

function list(session: ToolSession, request: ToolRequest, all: Note[]) {
  const [{ prefix }, cursors] = [request, cursorsFor(session, request)];
  const [files, next_cursor] = pageOf(
    all
      .filter(({ name }) => name.startsWith(prefix) && name > (cursors.place ?? ""))
      .map((note) => [note.name, described(note)]),
    request,
    cursors,
  );
  return { prefix: prefix.slice(0, 255), files, next_cursor };
}

function read(session: ToolSession, request: ToolRequest, all: Note[]) {
  checkNoteName(request.name);
  const note = all.find(({ name }) => name === request.name);
  if (!note)
    throw new TurnlogError(
      "not_found",
      `There is no note "${request.name}". list_files_by_prefix gives the names.`,
    );
  const cursors = cursorsFor(session, request, note.revision);
  const start = Number(cursors.place ?? 0);
  const end = boundary(note.content, start + PAGE_CHARS);
  const next_cursor = end < note.content.length ? cursors.at(end) : null;
  return { ...described(note), content: note.content.slice(start, end), next_cursor };
}

function search(session: ToolSession, request: ToolRequest, all: Note[]) {
  const [{ query }, cursors] = [request, cursorsFor(session, request)];
  const found = all.flatMap(({ name, revision, content, updatedAt }): [string, object][] => {
    const match = name > (cursors.place ?? "") && findIn(content, query);
    return match ? [[name, { name, revision, snippet: match.snippet, updated_at: updatedAt }]] : [];
  });
  const [matches, next_cursor] = pageOf(found, request, cursors);
  return { query, matches, next_cursor };
}

async function write(
  session: ToolSession,
  { agent, name, content, expected_revision, action, callId }: ToolRequest,
) {
  const [last] = session.source.backwards();
  const { note, replayed } = await writeNote(session.notes, {
    type: "note",
    agent,
    name,
    revision: expected_revision + 1,
    mode: action === "write_file" ? "write" : "append",
    content,
    after: last?.seq ?? 0,
    callId,
  });
  return { ...facts(note), replayed };
}

const READERS: Record<string, (session: ToolSession, request: ToolRequest, all: Note[]) => object> = {
  list_files_by_prefix: list,
  read_file: read,
  search_contents: search,
};

export function notes(session: ToolSession, request: ToolRequest): object | Promise<object> {
  const reader = READERS[request.action];
  return reader
    ? reader(session, request, foldNotes(session.notes.records(), request.agent))
    : write(session, request);
}
