/** Line diffs of raw bytes. Latin-1 maps each byte to one character, so any encoding round-trips. */
import { align } from "./undo/align.js";

export const isBinary = (bytes: Buffer): boolean => bytes.includes(0);
export const toLines = (bytes: Buffer): string[] => bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
export const hasWords = (line: string): boolean => /[\w\x80-\xff]/.test(line);
export const fromLines = (lines: string[]): Buffer => Buffer.from(lines.join(""), "latin1");

/** Returns the ending that all of a text's lines have, if there is one. */
export function lineEndingOf(bytes: Buffer): string | undefined {
  if (isBinary(bytes) || !bytes.includes("\n")) return undefined;
  if (!bytes.includes("\r\n")) return "\n";
  return /(?<!\r)\n/.test(bytes.toString("latin1")) ? undefined : "\r\n";
}

/** Converts a text's line endings, as git does under `core.autocrlf`. Binary content is left as it is. */
export const withLineEnding = (bytes: Buffer, ending: string): Buffer =>
  isBinary(bytes) ? bytes : Buffer.from(bytes.toString("latin1").replace(/\r?\n/g, ending), "latin1");

/** The old lines `[from, to)` became `lines`. */
export interface LineEdit {
  from: number;
  to: number;
  lines: string[];
}

/** Slides an insertion or deletion down past equal lines, as git does, so that equal edits line up. */
function slideDown(old: string[], edit: LineEdit, limit: number): void {
  while (
    edit.to < limit &&
    (edit.lines.length === 0 ? old[edit.from] : edit.from === edit.to && edit.lines[0]) === old[edit.to]
  ) {
    if (edit.lines.length > 0) edit.lines.push(edit.lines.shift() ?? "");
    edit.from++;
    edit.to++;
  }
}

export function lineEdits(old: string[], changed: string[]): LineEdit[] {
  const sources = align(old, changed);
  const edits: LineEdit[] = [];
  let from = 0;
  let start = 0;
  // The ends of the two texts count as one more line in common.
  for (let at = 0; at <= changed.length; at++) {
    const to = sources[at] ?? old.length;
    if (to < 0) continue;
    if (to > from || at > start) edits.push({ from, to, lines: changed.slice(start, at) });
    from = to + 1;
    start = at + 1;
  }
  for (const [index, edit] of [...edits.entries()].reverse())
    slideDown(old, edit, edits[index + 1]?.from ?? old.length);
  return edits;
}
