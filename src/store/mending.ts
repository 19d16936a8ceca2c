/** Collect, verify and repair. */

import type { StoreContext } from "../catalog/store-context.js";
import { invalidateText } from "../catalog/text-index.js";
import { checkCount } from "../model/errors.js";
import { requireTranscript } from "../sessions/transcript.js";
import { type Diagnosis, diagnose } from "../upkeep/doctor.js";
import { type Collected, collectGarbage } from "../upkeep/gc.js";
import { inspectTranscript, type RepairResult, repairSession } from "../upkeep/repair.js";
import { daysAgo } from "./deleting.js";
import { findSession } from "./listing.js";

export interface GcOptions {
  /** Also forget the checkpoints older than this, in every project. */
  olderThanDays?: number;
  dryRun?: boolean;
  /** Go on although a log is damaged. */
  force?: boolean;
}

export function gc(context: StoreContext, { olderThanDays, dryRun, force }: GcOptions): Promise<Collected> {
  const before = olderThanDays === undefined ? undefined : daysAgo(context, olderThanDays);
  return collectGarbage(context.home, { before, dryRun, force, onProgress: context.progress("Reading") });
}

export const doctor = (context: StoreContext): Promise<Diagnosis> =>
  diagnose(context.home, context.catalog, context.progress("Verifying"));

export async function repair(
  context: StoreContext,
  reference: string,
  expectedRevision?: number,
): Promise<RepairResult> {
  const { home, catalog } = context;
  checkCount("expectedRevision", expectedRevision, 0);
  const { id } = await findSession(context, reference);
  if (expectedRevision === undefined)
    return { ...inspectTranscript(home, requireTranscript(home, id)), applied: false, original: null };
  const repaired = await repairSession(home, id, expectedRevision);
  // Even with nothing left to mend: the repair of another session may have brought back a blob that they share.
  catalog.read((db) => invalidateText(db, id));
  return repaired;
}
