/** Which formats this turnlog reads. Each file is written in the oldest that can hold it, which is nearly always 1. */
import { TurnlogError } from "../model/errors.js";

/** The format of packs, and of a store that has one. */
export const PACKED_FORMAT = 2;
/** The format of a store in which a step may leave out what earlier ones have. */
export const SHARED_STEPS_FORMAT = 3;
export const NEWEST_FORMAT = SHARED_STEPS_FORMAT;

export function checkVersion(path: string, version: number, newest = NEWEST_FORMAT): void {
  if (version <= newest) return;
  throw new TurnlogError(
    "newer_format",
    `${path} has format version ${version}, and this turnlog reads up to ${newest}. Upgrade turnlog to open it.`,
  );
}
