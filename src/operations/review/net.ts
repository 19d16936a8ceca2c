/** What some changes to files come to, without what anyone else did between them. */
import {
  ABSENT,
  type Change,
  type FileState,
  isCaptured,
  modeOf,
  sameContent,
  sameState,
} from "../../files/entries.js";
import { fromLines, isBinary, toLines } from "../../files/line-diff.js";
import { contentOf } from "../../files/patch.js";
import type { BlobBatch } from "../../storage/blobs.js";
import { LineOrigins } from "./line-origins.js";
import { renamedFrom } from "./renames.js";

export interface NetChange extends Change {
  /** Someone else's edit could not be kept apart, because a later change built on it. */
  overlaps?: true;
}

const hasContent = ({ kind }: FileState) => kind === "file" || kind === "link";
const asFile = (state: FileState) => (hasContent(state) ? state : ABSENT);

/** `changes` are to one path, oldest first. New content goes in `blobs`, which nobody commits. */
function netOf(changes: Change[], blobs: BlobBatch): NetChange | undefined {
  const found = (index: number) => changes[index]?.before ?? ABSENT;
  const left = (index: number) => changes[index - 1]?.after ?? found(index);
  // If someone else created the file, what came before is another file's history.
  const start = changes.findLastIndex((_, index) => !hasContent(left(index)) && hasContent(found(index)));
  if (start > 0) return netOf(changes.slice(start), blobs);
  const first = changes[0];
  const last = changes.at(-1);
  if (!first || !last) return undefined;

  const setsMode = changes.findLast(({ before, after }) => modeOf(before) !== modeOf(after));
  const mode = modeOf(setsMode?.after ?? first.before);
  const after = last.after.kind === "file" ? { ...last.after, mode: mode ?? last.after.mode } : last.after;
  const whole = { ...last, before: first.before, after };
  if (changes.every((_, index) => sameContent(left(index), found(index)))) return whole;
  const isText = (state: FileState) => state.kind !== "link" && !isBinary(contentOf(state, blobs));
  if (!changes.every(({ before, after }) => isText(before) && isText(after)))
    return { ...whole, overlaps: true };

  const linesOf = (state: FileState) => toLines(contentOf(state, blobs));
  const weave = new LineOrigins(hasContent(first.before) ? linesOf(first.before) : undefined);
  for (const [index, { before, after }] of changes.entries()) {
    if (!sameContent(left(index), before)) weave.theirs(linesOf(before));
    if (!hasContent(before) || !hasContent(after)) weave.clear();
    if (hasContent(after)) weave.ours(linesOf(after));
  }
  const holding = (state: FileState, lines: string[]): FileState =>
    state.kind === "file" ? { ...state, blob: blobs.add(fromLines(lines)) } : state;
  return {
    ...whole,
    before: holding(first.before, weave.before),
    after: holding(after, weave.after),
    overlaps: weave.adopts || undefined,
  };
}

/** The captured changes to files and links, by path, each path's oldest first. */
export function byPath(changes: Change[]): Map<string, Change[]> {
  const paths = new Map<string, Change[]>();
  for (const change of changes.filter(isCaptured).sort((a, b) => a.at - b.at)) {
    const before = asFile(change.before);
    const after = asFile(change.after);
    if (!hasContent(before) && !hasContent(after)) continue;
    const own = paths.get(change.path) ?? [];
    paths.set(change.path, own);
    own.push({ ...change, before, after });
  }
  return paths;
}

/** A file that was renamed arrives without the edits that others had made to it under its old name. */
function followRenames(paths: Map<string, Change[]>, blobs: BlobBatch): void {
  const moments = new Map<number, Change[]>();
  for (const change of [...paths.values()].flat().sort((a, b) => a.at - b.at)) {
    const together = moments.get(change.at) ?? [];
    moments.set(change.at, together);
    together.push(change);
  }
  const linesOf = (state: FileState) => toLines(contentOf(state, blobs));
  for (const [at, together] of moments) {
    // Only a file that others edited after we did has anything to leave behind.
    const ours = new Map<Change, FileState>();
    for (const gone of together.filter(({ after }) => !hasContent(after))) {
      const net = netOf(paths.get(gone.path)?.filter((change) => change.at < at) ?? [], blobs);
      if (net?.after.kind === "file" && !sameContent(net.after, gone.before)) ours.set(gone, net.after);
    }
    for (const change of ours.size > 0 ? together.filter(({ before }) => !hasContent(before)) : []) {
      const from = renamedFrom({ files: together }, change, linesOf);
      const [after, own = []] = [from && ours.get(from), paths.get(change.path)];
      if (from && after)
        own.splice(own.indexOf(change), 1, { ...change, after }, { ...change, before: from.before });
    }
  }
}

/** One change for each wanted path that did not end as it began. */
export function netChanges(
  changes: Change[],
  blobs: BlobBatch,
  wanted: (path: string) => boolean,
): NetChange[] {
  const paths = byPath(changes);
  followRenames(paths, blobs);
  return [...paths].flatMap(([path, own]) => {
    const net = wanted(path) ? netOf(own, blobs) : undefined;
    return net && !sameState(net.before, net.after) ? [net] : [];
  });
}
