/**
 * Removes secrets from the store. Their fingerprints (identifying hashes) are made durable first. Each later
 * step masks by the fingerprints, and is safe to repeat. So if a scrub crashes, the next one finishes
 * it.
 */

import type { StoreContext } from "../../catalog/store-context.js";
import { scrubLedger } from "../../files/scrub.js";
import { TurnlogError, toTurnlogError } from "../../model/errors.js";
import { checkOptions, DRY_RUN, type OptionsOf } from "../../model/options.js";
import { scrubNotes, sessionCleaner } from "../../secrets/clean.js";
import { beginScrub, cleanBytes, endScrub, type Scrubbed, scrubbedIn } from "../../secrets/scrubbed.js";
import { allTranscripts } from "../../sessions/files.js";
import { rewriteTranscript } from "../../sessions/rewrite.js";
import { whileIdle } from "../../sessions/while-idle.js";
import { BlobBatch, keepingBlobs, StoredBlobs, tryReadBlob } from "../../storage/blobs.js";
import { flushFolder } from "../../storage/files.js";
import type { Home } from "../../storage/home.js";
import { acquire, holding } from "../../storage/lock.js";
import { recordFacts } from "../../storage/store-log.js";
import { experienceRecords } from "../../workspaces/experiences.js";
import { type ScrubbedRemote, scrubRemotes } from "../backup/clean-remote.js";
import { collectBlobs } from "../removal/collect-blobs.js";
import { type OtherFile, scrubFile } from "./other-files.js";
import { locateSecrets, SCAN_OPTIONS, type Scan, type Secret } from "./scan.js";
import type { NotScrubbed, SecretPlace } from "./survey.js";

export const SCRUB_OPTIONS = { ...SCAN_OPTIONS, dryRun: DRY_RUN };
export type ScrubOptions = OptionsOf<typeof SCRUB_OPTIONS>;

/** `secrets` lists the secrets that the scrub removes, with the places where each was found. */
export interface ScrubResult extends Scan {
  dryRun: boolean;
  /** The secrets that are not certain and were not named by id. They stay in the store. */
  guesses: Secret[];
  /** Each remote that the store has used, with the copies that are left there. */
  remotes: ScrubbedRemote[];
}

function scrubSession(home: Home, id: string, places: SecretPlace[], { find }: Scrubbed): Promise<void> {
  return whileIdle(home, [{ id }], async () => {
    if (places.some(({ kind }) => kind === "notes")) scrubNotes(home, id, find);
    if (places.every(({ kind }) => kind === "notes")) return;
    // List the files again: the format may have been converted, and an interrupted conversion leaves two.
    const files = new Map(
      allTranscripts(home).flatMap((file) => (file.id === id ? [[file.path, file]] : [])),
    );
    await keepingBlobs(home, () => {
      for (const file of files.values()) {
        const cleaner = sessionCleaner(find, (hash) => tryReadBlob(home, hash));
        rewriteTranscript(home, file, { ...cleaner, damage: (bytes) => cleanBytes(bytes, find) });
      }
    });
  });
}

/** Masks secrets in experiences (saved lessons), by appending a replacement record with the same id. */
function scrubExperiences(home: Home, { find, holds }: Scrubbed): Promise<void> {
  return keepingBlobs(home, async () => {
    const batch = new BlobBatch(home);
    const masked = new Map<string, string>();
    for (const { id, blobs } of experienceRecords(home)) {
      const bytes = tryReadBlob(home, blobs[0]);
      if (typeof bytes !== "string" && holds(bytes)) masked.set(id, batch.add(cleanBytes(bytes, find)));
    }
    await batch.commit();
    await recordFacts(home, () =>
      experienceRecords(home).flatMap(({ seq: _, ...experience }) => {
        const blob = masked.get(experience.id);
        return blob ? [{ ...experience, blobs: [blob] as [string] }] : [];
      }),
    );
  });
}

/** Removes the secrets from each of `places` and `blobs`. Returns the files that could not be changed. */
async function sweep(context: StoreContext, home: Home, places: SecretPlace[], blobs: string[]) {
  const scrubbed = scrubbedIn(home) as Scrubbed;
  const skipped: NotScrubbed[] = [];
  const attempt = async (path: string, work: () => unknown) => {
    try {
      await work();
    } catch (thrown) {
      const error = toTurnlogError(thrown);
      if (!(error instanceof TurnlogError) || error.code === "disk_full") throw error;
      skipped.push({ path, code: error.code, message: error.message });
    }
  };
  const by = (key: "sessionId" | "workspaceId") => {
    const groups = new Map<string, SecretPlace[]>();
    for (const place of places)
      if (place[key]) groups.set(place[key], [...(groups.get(place[key]) ?? []), place]);
    return [...groups];
  };

  const sessions = by("sessionId");
  for (const [index, [id, own]] of sessions.entries()) {
    await attempt(own[0]?.path ?? id, () => scrubSession(home, id, own, scrubbed));
    context.progress("Scrubbing")(index + 1, sessions.length);
  }
  for (const [id] of by("workspaceId"))
    await attempt(home.paths.ledger(id), () => scrubLedger(home, id, scrubbed.find));
  await attempt(home.paths.storeLog, () => scrubExperiences(home, scrubbed));

  const isOtherFile = (place: SecretPlace): place is OtherFile =>
    !place.sessionId && !place.workspaceId && place.kind !== "blob" && place.kind !== "experience";
  for (const file of new Map(places.filter(isOtherFile).map((each) => [each.path, each])).values())
    await attempt(file.path, () => scrubFile(file, scrubbed.find));

  await attempt(home.paths.blobs, async () => {
    const before = new StoredBlobs(home);
    const among = blobs.filter((hash) => before.has(hash));
    await collectBlobs(home, { among, force: true });
    const after = new StoredBlobs(home);
    const [kept] = among.flatMap((hash) => after.filesOf(hash));
    if (kept && skipped.length === 0) {
      const message = `${kept} holds a secret, and a log that is damaged or has just been written refers to it.`;
      throw new TurnlogError("damaged", message, { hint: "doctor" });
    }
  });
  // SQLite keeps deleted rows in its journal and free pages, so drop the index. The next search rebuilds it.
  await attempt(home.paths.index, () => {
    context.catalog.discard();
    flushFolder(home.paths.root);
  });
  return skipped;
}

export async function scrubSecrets(context: StoreContext, options: ScrubOptions): Promise<ScrubResult> {
  checkOptions("scrubSecrets", SCRUB_OPTIONS, options);
  const { dryRun = false } = options;
  // A scrub is flushed whatever durability was asked for.
  const home = { ...context.home, flush: true };
  const { secrets: found, skipped, isTaken, sought, blobs } = await locateSecrets(context, options);
  const secrets = found.filter(isTaken);
  const guesses = found.filter((secret) => !isTaken(secret));
  if (!dryRun && (secrets.length > 0 || scrubbedIn(home)?.unfinished)) {
    await holding(acquire(home.paths.scrubLock, { what: "the store, to scrub it" }), async () => {
      beginScrub(home, sought);
      const places = secrets.flatMap((secret) => secret.places).filter(({ kind }) => kind !== "remote");
      const left = await sweep(context, home, places, blobs);
      skipped.push(...left);
      // If anything was skipped, leave the scrub marked as unfinished, so that the next scrub sweeps again. A
      // scan alone would not prompt that if only the index is left, since no scan reads the index.
      if (left.length === 0) endScrub(home);
    });
  }
  const remotes = dryRun || !scrubbedIn(home) ? [] : await scrubRemotes(context);
  const isReported = (path: string) => remotes.some(({ remote, left }) => remote === path && left.length > 0);
  return { dryRun, secrets, guesses, skipped: skipped.filter(({ path }) => !isReported(path)), remotes };
}
