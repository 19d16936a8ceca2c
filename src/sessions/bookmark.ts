import type { FileView } from "../storage/file-view.js";

const FINGERPRINT_BYTES = 512;

/** A place in a transcript, with enough about the file to tell later whether it has only grown since. */
export interface Bookmark {
  offset: number;
  size: number;
  mtimeMs: number;
  /** The CRC-32 of the file's first bytes and of those before `offset`. */
  fingerprint: number;
}

function fingerprint(view: FileView, offset: number): number {
  const head = view.crc(0, Math.min(offset, FINGERPRINT_BYTES));
  return view.crc(Math.max(0, offset - FINGERPRINT_BYTES), offset, head);
}

export const bookmark = (view: FileView, offset: number): Bookmark => ({
  offset,
  size: view.size,
  mtimeMs: view.mtimeMs,
  fingerprint: fingerprint(view, offset),
});

/** turnlog only appends, so a file that was written to and did not grow was changed by something else. */
export function stillHolds(mark: Bookmark, view: FileView): boolean {
  const onlyGrew = view.size === mark.size ? view.mtimeMs === mark.mtimeMs : view.size > mark.size;
  return onlyGrew && fingerprint(view, mark.offset) === mark.fingerprint;
}
