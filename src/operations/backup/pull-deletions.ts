/**
 * Applies tombstones during a pull. A tombstone records a deleted session, with a mark (a short hash) for
 * each of its records. This store's own tombstones stop a session from being pulled. Another machine's
 * tombstone only archives the session here, so that no other machine can destroy a local copy.
 */
import { summariesById } from "../../catalog/find-session.js";
import type { StoreContext } from "../../catalog/store-context.js";
import { TurnlogError } from "../../model/errors.js";
import type { NoteRecord } from "../../sessions/notes/notes.js";
import { readRecords, requireTranscript } from "../../sessions/transcript.js";
import { keepingBlobs, tryReadBlob } from "../../storage/blobs.js";
import { type Home, withoutWarnings } from "../../storage/home.js";
import { recordFacts } from "../../storage/store-log.js";
import { archiveSessions } from "../archive.js";
import type { Outline } from "../merge/outline.js";
import { covers, coversStored } from "../merge/tombstones.js";
import type { Branches } from "./branches.js";
import { absentBlobs, type Source, storeBlobs } from "./incoming.js";
import type { SharedFact } from "./remote/manifest.js";
import type { StoreFacts } from "./store-facts.js";

interface RemoteCopy {
  root: string;
  /** The ids of the tombstones that no longer apply, because the session was brought back after them. */
  outlived: string[];
  outline(): Outline;
  notes: NoteRecord[];
}

/** Whether this store has deleted or pruned every record of a remote copy of a session. */
export function isDeletedHere(home: Home, store: StoreFacts, copy: RemoteCopy): boolean {
  const { root, outlived, outline, notes } = copy;
  return store.tombstonesOf(root).some(({ id, blobs: [hash] }) => {
    const marks = tryReadBlob(home, hash);
    return !outlived.includes(id) && typeof marks !== "string" && covers(marks, outline(), notes);
  });
}

function wasRestoredAfter(home: Home, id: string, time: string): boolean {
  for (const record of readRecords(withoutWarnings(home), requireTranscript(home, id)))
    if (record.type === "update" && record.archived === false && record.time > time) return true;
  return false;
}

/**
 * Applies and records a pulled tombstone. Returns the sessions that were archived, and those that were spared
 * because they have more records here. `overruled` means that the session was imported again after it was
 * deleted, in which case nothing is archived.
 */
export async function takeDeletion(
  context: StoreContext,
  { home, history, downloads }: Source,
  tombstone: Extract<SharedFact, { type: "tombstone" }>,
  { branches, overruled, dryRun }: { branches: Branches; overruled: boolean; dryRun: boolean },
): Promise<{ archived: string[]; spared: string[] }> {
  const { session, root, blobs, time } = tombstone;
  const marks = (await downloads.blobReader(history, absentBlobs(home, blobs)))(blobs[0]);
  if (typeof marks === "string")
    throw new TurnlogError("damaged", `The tombstone of ${session} from ${history.name} lacks its marks.`);
  const archived: string[] = [];
  const spared: string[] = [];
  // The conversation may have another id here.
  for (const id of new Set(overruled ? [] : [session, root, ...branches.of(root)])) {
    const isCovered = coversStored(home, marks, id);
    if (isCovered === false && id === session) spared.push(id);
    if (isCovered && !wasRestoredAfter(home, id, time)) archived.push(id);
  }
  if (!dryRun) {
    await archiveSessions(home, await summariesById(context, archived), { archived: true, local: true });
    await keepingBlobs(home, async () => {
      await storeBlobs(home, blobs, () => marks);
      await recordFacts(home, () => [tombstone]);
    });
  }
  return { archived, spared };
}
