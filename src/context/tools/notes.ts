/** The `notes` tool, with which a model reads and writes working notes that outlast compaction. */
import { TurnlogError } from "../../model/errors.js";
import { sha256 } from "../../model/ids.js";
import { boundary } from "../../model/text.js";
import { PAGE_CHARS } from "../../sessions/artifacts/read.js";
import type { NoteLog } from "../../sessions/notes/log.js";
import {
  applyChange,
  checkNoteName,
  foldNotes,
  type Note,
  type NoteChange,
} from "../../sessions/notes/notes.js";
import { cursorsFor, findIn, pageOf } from "./pages.js";
import type { ToolRequest, ToolSession } from "./types.js";

/** These limits apply to each agent in each session. */
const LIMITS = { notes: 100, noteBytes: 256 * 1024, totalBytes: 1024 * 1024 };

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

/** Writes revision `change.revision` of a note. A repeated call returns its first result, as `replayed`. */
async function writeNote(log: NoteLog, change: NoteChange): Promise<{ note: Note; replayed: boolean }> {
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
      // Some model servers reuse call ids in every reply. So a repeated id is a conflict only if the
      // transcript has not grown since the earlier call.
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
  const { prefix } = request;
  const cursors = cursorsFor(session, request);
  const entries = all
    .filter(({ name }) => name.startsWith(prefix) && name > (cursors.place ?? ""))
    .map((note): [string, object] => [note.name, described(note)]);
  const [files, next_cursor] = pageOf(entries, request, cursors);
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
  const { query } = request;
  const cursors = cursorsFor(session, request);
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

export function notes(session: ToolSession, request: ToolRequest): object | Promise<object> {
  const all = () => foldNotes(session.notes.records(), request.agent);
  if (request.action === "list_files_by_prefix") return list(session, request, all());
  if (request.action === "read_file") return read(session, request, all());
  if (request.action === "search_contents") return search(session, request, all());
  return write(session, request);
}
