/** Format versions. Each file is written in the oldest version that can represent it, nearly always 1. */
import { TurnlogError } from "../model/errors.js";

/** The version of packs (compressed sessions), and of a store that contains a pack. */
export const PACKED_FORMAT = 2;
/** The version of a store whose `step` records may omit fields that repeat those of earlier steps. */
export const SHARED_STEPS_FORMAT = 3;
/** The version of a store that has a batch file of blobs. */
export const BATCHED_FORMAT = 3;
export const NEWEST_FORMAT = SHARED_STEPS_FORMAT;

export function checkVersion(path: string, version: number, newest = NEWEST_FORMAT): void {
  if (version <= newest) return;
  throw new TurnlogError(
    "newer_format",
    `${path} has format version ${version}, and this turnlog reads up to ${newest}. Upgrade turnlog to open it.`,
  );
}
