/** The records of a notes log, and how they combine into the current notes. */
import { TurnlogError } from "../../model/errors.js";
import { clip } from "../../model/text.js";

export interface NoteChange {
  type: "note";
  agent: string;
  name: string;
  /** The note's version number after this change. Counts from 1, separately for each note. */
  revision: number;
  mode: "write" | "append";
  content: string;
  /** The transcript's last `seq` when the note was written. It decides which notes a fork inherits. */
  after: number;
  /** The id of the tool call that made the change. */
  callId?: string;
}

/** A record in a notes log. One of a type that is not listed here is kept and copied like any other. */
export type NoteRecord = { seq: number; time: string } & (NoteChange | { type: "header"; format: number });

export interface Note {
  agent: string;
  name: string;
  revision: number;
  content: string;
  createdAt: string;
  updatedAt: string;
  /** Whether an earlier piece of the note was lost to damage. Overwriting the note clears this. */
  incomplete: boolean;
}

const SEGMENT = /^[A-Za-z0-9][\w.-]{0,63}$/;

export const isNoteName = (name: string): boolean =>
  name.length <= 255 && name.split("/").every((segment) => SEGMENT.test(segment));

export function checkNoteName(name: string): void {
  if (isNoteName(name)) return;
  throw new TurnlogError(
    "bad_name",
    `"${clip(name, 80)}" is no name for a note. Use one like handoff/ci.md, of up to 255 characters. ` +
      'Each part between slashes has up to 64: a letter or digit, then also ".", "_" and "-".',
  );
}

/** Returns a note's map key. Note names contain no spaces, so keys are unique. */
export const noteKey = ({ agent, name }: Pick<Note, "agent" | "name">): string => `${agent} ${name}`;

export function applyChange(before: Note | undefined, change: NoteChange & { time: string }): Note {
  const { agent, name, revision, mode, content, time } = change;
  const appends = mode === "append";
  return {
    agent,
    name,
    revision,
    content: appends ? (before?.content ?? "") + content : content,
    createdAt: before?.createdAt ?? time,
    updatedAt: time,
    incomplete: appends && (Boolean(before?.incomplete) || revision !== (before?.revision ?? 0) + 1),
  };
}

/** Replays the records into notes, sorted by agent and then name. With `agent`, only that agent's notes. */
export function foldNotes(records: Iterable<NoteRecord>, agent?: string): Note[] {
  const notes = new Map<string, Note>();
  for (const record of records) {
    if (record.type === "note" && record.agent === (agent ?? record.agent))
      notes.set(noteKey(record), applyChange(notes.get(noteKey(record)), record));
  }
  return [...notes].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, note]) => note);
}
