/** A three-way merge of lines. As in git, edits that overlap or touch conflict, unless they are the same. */
import { fromLines, type LineEdit, lineEdits, toLines } from "../line-diff.js";

export interface ConflictHunk {
  /** The hunk's first line in the current file, from 1. */
  line: number;
  /** The hunk's current text. `after` is its text as the checkpoint left it, and `before` as it found it. */
  now: string;
  after: string;
  before: string;
}

function applied(base: string[], from: number, to: number, edits: LineEdit[]): string[] {
  const pieces: string[][] = [];
  let at = from;
  for (const edit of edits) {
    pieces.push(base.slice(at, edit.from), edit.lines);
    at = edit.to;
  }
  return [...pieces, base.slice(at, to)].flat();
}

const text = (lines: string[]) => fromLines(lines).toString();

/** Returns the edits made since `after`, as hunks. Deleting the file would lose them. */
export function editsSince(after: Buffer, now: Buffer): ConflictHunk[] {
  const base = toLines(after);
  let drift = 0;
  return lineEdits(base, toLines(now)).map(({ from, to, lines }) => {
    const line = from + drift + 1;
    drift += lines.length - (to - from);
    return { line, now: text(lines), after: text(base.slice(from, to)), before: "" };
  });
}

/**
 * Restates hunks of `planned`, a version with later changes already taken back, as lines of `onDisk`. A hunk
 * grows to include every later edit that it overlaps.
 */
export function hunksOnDisk(hunks: ConflictHunk[], planned: Buffer, onDisk: Buffer): ConflictHunk[] {
  const present = toLines(onDisk);
  const edits = lineEdits(toLines(planned), present);
  let next = 0;
  let drift = 0;
  return hunks.map((hunk) => {
    const from = hunk.line - 1;
    const to = from + toLines(Buffer.from(hunk.now)).length;
    const growth = (edit: LineEdit) => edit.lines.length - (edit.to - edit.from);
    for (let edit = edits[next]; edit && edit.to <= from; edit = edits[++next]) drift += growth(edit);
    let last = next;
    while ((edits[last]?.from ?? to) < to) last++;
    const overlapping = edits.slice(next, last);
    const start = Math.min(from, overlapping[0]?.from ?? from) + drift;
    const end = overlapping.reduce(
      (sum, edit) => sum + growth(edit),
      Math.max(to, overlapping.at(-1)?.to ?? to) + drift,
    );
    return { ...hunk, line: start + 1, now: text(present.slice(start, end)) };
  });
}

/** Reverses the change from `before` to `after` in `now`. Returns the new content, or the conflicts. */
export function mergeBack(after: Buffer, now: Buffer, before: Buffer): Buffer | ConflictHunk[] {
  const base = toLines(after);
  const theirs = lineEdits(base, toLines(now));
  const ours = lineEdits(base, toLines(before));
  const isTheirs = new Set(theirs);
  const queue = [...theirs, ...ours].sort((a, b) => b.from - a.from || b.to - a.to);

  const merged: LineEdit[] = [];
  const conflicts: ConflictHunk[] = [];
  let drift = 0;
  for (let first = queue.pop(); first; first = queue.pop()) {
    const group = [first];
    let { from, to } = first;
    for (let next = queue.at(-1); next && next.from <= to; next = queue.at(-1)) {
      to = Math.max(to, next.to);
      group.push(next);
      queue.pop();
    }
    const kept = group.filter((edit) => isTheirs.has(edit));
    const undone = group.filter((edit) => !isTheirs.has(edit));
    const present = applied(base, from, to, kept);
    const earlier = applied(base, from, to, undone);
    if (kept.length > 0 && undone.length > 0 && present.join("") !== earlier.join("")) {
      conflicts.push({
        line: from + drift + 1,
        now: text(present),
        after: text(base.slice(from, to)),
        before: text(earlier),
      });
    }
    merged.push({ from, to, lines: kept.length > 0 ? present : earlier });
    drift += present.length - (to - from);
  }
  return conflicts.length > 0 ? conflicts : fromLines(applied(base, 0, base.length, merged));
}
