/**
 * A tombstone is a record that keeps a pull from restoring a deleted or pruned session. Its blob has a mark
 * (a short hash) for each of the session's records, so a copy that has further records is still pulled. A
 * mark is made from a record's time, id or hash, never directly from its content.
 */
import { existsSync } from "node:fs";
import { randomHex, sha256 } from "../../model/ids.js";
import { noteRecords } from "../../sessions/notes/log.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";
import { findTranscript, readRecords } from "../../sessions/transcript.js";
import { BlobBatch, keepingBlobs } from "../../storage/blobs.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { recordFacts, type StoreFact } from "../../storage/store-log.js";
import { type Outline, outlineOf } from "./outline.js";

export type Tombstone = Extract<StoreFact, { type: "tombstone" | "pruned" }>;

const MARK_CHARS = 12;

/** Returns the id of the session that a merge split this session from, or else `id` itself. */
export const rootOf = (id: string, { header }: Pick<Outline, "header">): string => header?.branchOf?.id ?? id;

/** Returns the marks of each record. An imported record has a mark for each name that it has had. */
function marksOf({ items }: Outline, notes: NoteRecord[]): string[][] {
  const seen = new Map<string, number>();
  const numbered = (name: string) => {
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return `${name} ${seen.get(name)}`;
  };
  const names = [
    ...items.flatMap(({ kind, key, names, type, time }) => {
      if (kind === "aside") return [];
      return [kind === "own" ? [numbered(`${type} ${time}`)] : key === undefined ? names : [key, ...names]];
    }),
    ...notes.flatMap((note) => (note.type === "note" && !("merged" in note) ? [[numbered(note.time)]] : [])),
  ];
  return names.map((each) => each.map((name) => sha256(name).slice(0, MARK_CHARS)));
}

/** Whether every record of `copy` and `notes` was in the deleted session. `blob` is the tombstone's marks. */
export function covers(blob: Buffer, copy: Outline, notes: NoteRecord[]): boolean {
  const deleted = new Set(blob.toString("hex").match(new RegExp(`.{${MARK_CHARS}}`, "g")));
  return marksOf(copy, notes).every((marks) => marks.some((mark) => deleted.has(mark)));
}

/** Applies `covers` to a session in the store. Returns undefined if the session does not exist. */
export function coversStored(home: Home, blob: Buffer, id: string): boolean | undefined {
  const file = findTranscript(home, id);
  const notes = [...noteRecords(home, home.paths.notes(id))];
  return file && covers(blob, outlineOf(readRecords(home, file)), notes);
}

/** Call this before removing the sessions, with their locks held. Does nothing if no remote was ever used. */
export async function leaveTombstones(home: Home, ids: string[], type: Tombstone["type"]): Promise<void> {
  if (!existsSync(home.paths.remotes)) return;
  const quiet = withoutWarnings(home);
  await keepingBlobs(home, async () => {
    const batch = new BlobBatch(home);
    const tombstones: Tombstone[] = [];
    for (const session of ids) {
      const file = findTranscript(home, session);
      if (!file) continue;
      try {
        const outline = outlineOf(readRecords(quiet, file));
        const marks = marksOf(outline, [...noteRecords(quiet, home.paths.notes(session))]);
        const blob = batch.add(Buffer.from(marks.flat().join(""), "hex"));
        const root = rootOf(session, outline);
        const marked = { id: randomHex(8), session, root, blobs: [blob] as [string] };
        tombstones.push(type === "pruned" ? { type, ...marked } : { type, ...marked, explicit: true });
      } catch (error) {
        // A transcript of a newer format cannot be read, so it is deleted without a tombstone.
        if (Object(error).code !== "newer_format") throw error;
      }
    }
    await batch.commit();
    await recordFacts(home, () => tombstones);
  });
}
