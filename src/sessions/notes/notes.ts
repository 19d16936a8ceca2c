/** What a notes log holds, and the notes that it adds up to. */
import { TurnlogError } from "../../model/errors.js";
import { clip } from "../../model/text.js";

export interface NoteChange {
  type: "note";
  agent: string;
  name: string;
  /** From 1, for each note. */
  revision: number;
  mode: "write" | "append";
  content: string;
  /** The transcript's last `seq` at the time, which tells a fork what was written before it left. */
  after: number;
  /** The tool call that asked for it. */
  callId?: string;
}

/** A record of a type that is not listed here is kept and copied like any other. */
export type NoteRecord = { seq: number; time: string } & (NoteChange | { type: "header"; format: number });

export interface Note {
  agent: string;
  name: string;
  revision: number;
  content: string;
  createdAt: string;
  updatedAt: string;
  /** Damage took a piece of it. Writing it whole clears this. */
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

/** No name holds a space, so no two notes share a key. */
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

/** By agent, then by name. */
export function foldNotes(records: Iterable<NoteRecord>, agent?: string): Note[] {
  const notes = new Map<string, Note>();
  for (const record of records) {
    if (record.type === "note" && record.agent === (agent ?? record.agent))
      notes.set(noteKey(record), applyChange(notes.get(noteKey(record)), record));
  }
  return [...notes].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, note]) => note);
}
