/** Lines of bytes. Latin-1 maps each byte to one character, so every encoding and line end comes back exactly. */
import { diffArrays } from "diff";

const TIMEOUT_MS = 2000;

export const isBinary = (bytes: Buffer): boolean => bytes.includes(0);
export const toLines = (bytes: Buffer): string[] => bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
export const fromLines = (lines: string[]): Buffer => Buffer.from(lines.join(""), "latin1");

/** The old lines `[from, to)` became `lines`. */
export interface Edit {
  from: number;
  to: number;
  lines: string[];
}

/** Moves an insertion or a deletion down past lines equal to its first, as git does, so that one edit has one form. */
function slideDown(old: string[], edit: Edit, limit: number): void {
  while (
    edit.to < limit &&
    (edit.lines.length === 0 ? old[edit.from] : edit.from === edit.to && edit.lines[0]) === old[edit.to]
  ) {
    if (edit.lines.length > 0) edit.lines.push(edit.lines.shift() ?? "");
    edit.from++;
    edit.to++;
  }
}

/** If the two differ too much to align in time, all between their common start and end is one edit. */
export function lineEdits(old: string[], changed: string[], timeout = TIMEOUT_MS): Edit[] {
  let [head, tail] = [0, 0];
  const shorter = Math.min(old.length, changed.length);
  while (head < shorter && old[head] === changed[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === changed.at(-1 - tail)) tail++;
  const [a, b] = [old.slice(head, old.length - tail), changed.slice(head, changed.length - tail)];
  if (a.length + b.length === 0) return [];
  const parts = a.length > 0 && b.length > 0 ? diffArrays(a, b, { timeout }) : undefined;
  if (!parts) return [{ from: head, to: head + a.length, lines: b }];

  const edits: Edit[] = [];
  let at = head;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      const last = edits.at(-1);
      const edit = last?.to === at ? last : { from: at, to: at, lines: [] };
      if (edit !== last) edits.push(edit);
      if (added) edit.lines = edit.lines.concat(value);
      else edit.to += value.length;
    }
    if (!added) at += value.length;
  }
  for (const [index, edit] of [...edits.entries()].reverse())
    slideDown(old, edit, edits[index + 1]?.from ?? old.length);
  return edits;
}
