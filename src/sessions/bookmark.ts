import type { FileView } from "../storage/file-view.js";

const FINGERPRINT_BYTES = 512;

/** A position in a log, with enough about the file to check later that it has only been appended to. */
export interface Bookmark {
  offset: number;
  size: number;
  mtimeMs: number;
  /** The CRC-32 of the file's first bytes and of the bytes just before `offset`. */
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

/** Whether a bookmark is still valid. turnlog only appends, so a write without growth is an outside edit. */
export function isBookmarkValid(mark: Bookmark, view: FileView): boolean {
  const onlyGrew = view.size === mark.size ? view.mtimeMs === mark.mtimeMs : view.size > mark.size;
  return onlyGrew && fingerprint(view, mark.offset) === mark.fingerprint;
}
