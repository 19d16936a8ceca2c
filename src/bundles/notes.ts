/** A session's notes in a bundle: its log, in the bundle's format, vouched for by the manifest. */
import type { Format } from "../model/records.js";
import type { NoteRecord } from "../notes/notes.js";
import { CODECS } from "../sessions/transcript.js";
import { writeAtomically } from "../storage/files.js";
import { RecordDigest } from "./manifest.js";

export function digestOf(notes: NoteRecord[]): { records: number; sha256: string } {
  const digest = new RecordDigest();
  for (const record of notes) digest.add(record);
  return { records: digest.records, sha256: digest.sha256 };
}

export function writeNotes(path: string, notes: NoteRecord[], format: Format): void {
  writeAtomically(path, Buffer.concat(notes.map((record) => CODECS[format].encode(record))), { flush: true });
}
