/**
 * A tombstone keeps a pull from bringing back a session that was deleted or pruned. It holds a short mark for each
 * record, so that a copy with anything more still comes. The marks are of times and ids, and say nothing of the content.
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

/** The session that a merge split this one from, or else its own id. */
export const rootOf = (id: string, { header }: Pick<Outline, "header">): string => header?.branchOf?.id ?? id;

/** One for each record, or several for an entry that has gone by several names. */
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

/** Whether a copy has nothing that the deleted session did not, given the tombstone's blob. */
export function covers(blob: Buffer, copy: Outline, notes: NoteRecord[]): boolean {
  const deleted = new Set(blob.toString("hex").match(new RegExp(`.{${MARK_CHARS}}`, "g")));
  return marksOf(copy, notes).every((marks) => marks.some((mark) => deleted.has(mark)));
}

/** Whether a session in the store has nothing that the deleted one did not. Nothing if it is not there. */
export function coversStored(home: Home, blob: Buffer, id: string): boolean | undefined {
  const file = findTranscript(home, id);
  const notes = [...noteRecords(home, home.paths.notes(id))];
  return file && covers(blob, outlineOf(readRecords(home, file)), notes);
}

/** Call it before the sessions are removed, holding their locks. A store that has met no remote needs none. */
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
        // A transcript of a newer format can be deleted, though nothing can be said of what it held.
        if (Object(error).code !== "newer_format") throw error;
      }
    }
    await batch.commit();
    await recordFacts(home, () => tombstones);
  });
}
