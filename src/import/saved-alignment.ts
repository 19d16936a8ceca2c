/** Keeping an alignment between imports of a long session, so that each costs only what is new. */

import type { Reader } from "../agents/reader.js";
import { asObject } from "../model/json.js";
import type { Bookmark } from "../sessions/bookmark.js";
import { loadImportState, saveImportState } from "../sessions/fold.js";
import type { TranscriptFile } from "../sessions/transcript.js";
import { endOf, hasOnlyGrown, readRecords } from "../sessions/transcript.js";
import { type Home, withoutWarnings } from "../storage/home.js";
import type { SavedAlignment } from "./alignment.js";
import { Alignment } from "./alignment.js";

/** Raise it when the saved form or the rules of alignment change. */
const VERSION = 3;
/** A shorter transcript is read again about as quickly. */
const WORTH_SAVING_BYTES = 512 * 1024;

/** The caller holds the session's lock. */
export function saveAlignment(home: Home, file: TranscriptFile, alignment: Alignment, seq: number): void {
  const upTo = endOf(file);
  if (upTo.size >= WORTH_SAVING_BYTES)
    saveImportState(home, file.id, { version: VERSION, upTo, ...alignment.save(seq) });
}

/** From what was saved, if the transcript has only grown since, and else from all of it. */
export function loadAlignment(home: Home, file: TranscriptFile, reader: Reader): Alignment {
  // Opening the session has reported any damage.
  const quiet = withoutWarnings(home);
  const state = asObject(loadImportState(home, file.id));
  const saved =
    state.version === VERSION ? (state as unknown as SavedAlignment & { upTo: Bookmark }) : undefined;
  return saved && hasOnlyGrown(file, saved.upTo)
    ? Alignment.resume(reader, quiet, file, saved)
    : new Alignment(reader, readRecords(quiet, file));
}
