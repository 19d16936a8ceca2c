/** The input of every export: a session and its descendants, either as stored or masked. */
import type { Header, SessionRecord } from "../../model/records.js";
import type { BlobReader } from "../../secrets/redact.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";

export type Masking = NonNullable<Header["masked"]>;

export type Family<T> = [root: T, ...descendants: T[]];
export const mapFamily = <T, U>([root, ...others]: Family<T>, change: (each: T) => U): Family<U> => [
  change(root),
  ...others.map(change),
];

export interface CopiedSession {
  id: string;
  /** Returns the same records on every call, even if the session grows meanwhile. */
  records(): Iterable<SessionRecord>;
  /** The session's notes log. The HTML and Markdown exports do not show it. */
  notes: NoteRecord[];
}

export interface Copy {
  sessions: Family<CopiedSession>;
  blob: BlobReader;
  masked?: Masking;
}
