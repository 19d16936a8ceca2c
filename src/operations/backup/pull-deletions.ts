/**
 * Deletes, as a pull meets them. This store's own keep a session away. Another machine's only archives it here,
 * so that nobody else can destroy a copy.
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

/** Whether this store has deleted or pruned all that a copy holds. `outlived` are the tombstones that do not apply. */
export function isDeletedHere(
  home: Home,
  store: StoreFacts,
  {
    root,
    outlived,
    outline,
    notes,
  }: { root: string; outlived: string[]; outline(): Outline; notes: NoteRecord[] },
): boolean {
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
 * Takes in another machine's delete, once. Returns the sessions that it archived, and those that it spared because
 * they hold more here. With `overruled`, that machine has imported the session again, so nothing is archived.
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
