/** What every export is made from: a session and its descendants, as they are stored or masked. */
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
  /** Gives the same records each time, however the session grows meanwhile. */
  records(): Iterable<SessionRecord>;
  /** Its notes log. Only a bundle holds it. */
  notes: NoteRecord[];
}

export interface Copy {
  sessions: Family<CopiedSession>;
  blob: BlobReader;
  masked?: Masking;
}
