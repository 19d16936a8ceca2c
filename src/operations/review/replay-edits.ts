/**
 * Computes the net effect of a transcript's edits. If a file's whole text is known, the edits are replayed on
 * it to produce a real patch. Otherwise only the replaced passages are known, without positions.
 */
import type { Replacement } from "../../agents/edit-calls.js";
import { ABSENT, type Change, type FileState } from "../../files/entries.js";
import type { BlobBatch } from "../../storage/blobs.js";
import type { CalledEdit } from "./transcript-edits.js";

export interface EditedPassage {
  before: string;
  after: string;
  /** The calls that made the passage, oldest first. */
  edits: CalledEdit[];
}

/** A file of which only passages are known. */
export interface PartlyKnown {
  path: string;
  change: "created" | "modified" | "deleted";
  passages: EditedPassage[];
}

function replaced(text: string | undefined, { old, text: fresh, all }: Replacement): string | undefined {
  if (old === "" || !text?.includes(old)) return undefined;
  return all ? text.replaceAll(old, () => fresh) : text.replace(old, () => fresh);
}

/** Returns the text after an edit: null if the file is gone, or undefined if the text is unknown. */
export function textAfter(edit: CalledEdit, before: string | undefined): string | null | undefined {
  if (edit.kind === "write") return edit.text;
  if (edit.kind !== "replace") return null;
  return edit.replacements.length > 0 ? edit.replacements.reduce(replaced, before) : undefined;
}

/** Merges an edit into the earlier passages that it rewrites, so that intermediate text is not shown. */
function addPassage(passages: EditedPassage[], replacement: Replacement, edit: CalledEdit): EditedPassage[] {
  const { old, text } = replacement;
  const within = passages.findLast(({ after }) => old !== "" && after.includes(old));
  if (within)
    return passages.map((each) =>
      each === within
        ? { ...each, after: replaced(each.after, replacement) ?? "", edits: [...each.edits, edit] }
        : each,
    );
  let before = old;
  const others = passages.filter((earlier) => {
    const undone = earlier.after.trim()
      ? replaced(before, { old: earlier.after, text: earlier.before })
      : undefined;
    before = undone ?? before;
    return undone === undefined;
  });
  const absorbed = passages.flatMap((each) => (others.includes(each) ? [] : each.edits));
  return [...others, { before, after: text, edits: [...absorbed, edit] }];
}

function passagesOf(path: string, edits: CalledEdit[]): PartlyKnown[] {
  let passages: EditedPassage[] = [];
  for (const edit of edits) {
    if (edit.kind === "replace")
      for (const each of edit.replacements) passages = addPassage(passages, each, edit);
    else passages = edit.kind === "write" ? [{ before: "", after: edit.text, edits: [edit] }] : [];
  }
  const first = edits[0];
  const last = edits.at(-1);
  const was = first?.kind !== "write" || first.existed;
  const is = last?.kind === "write" || last?.kind === "replace";
  const changed = passages.filter(({ before, after }) => before !== after);
  if (was && is && passages.length > 0 && changed.length === 0) return [];
  return was || is
    ? [{ path, change: was && is ? "modified" : was ? "deleted" : "created", passages: changed }]
    : [];
}

/** Converts one file's edits to whole-file changes. Returns undefined if any version's text is unknown. */
function versionsOf(edits: CalledEdit[], blobs: BlobBatch): Change[] | undefined {
  const stateOf = (text: string | null): FileState =>
    text === null ? ABSENT : { kind: "file", blob: blobs.add(Buffer.from(text)), mode: 0o644 };
  const changes: Change[] = [];
  let text: string | null | undefined;
  for (const [at, edit] of edits.entries()) {
    const isNew = edit.kind === "write" && !edit.existed && text === undefined;
    const before: string | null | undefined = isNew ? null : (edit.original?.() ?? text);
    text = textAfter(edit, before ?? undefined);
    if (before === undefined || text === undefined) return undefined;
    changes.push({ path: edit.path, before: stateOf(before), after: stateOf(text), at });
  }
  return changes;
}

/** Replays `edits` (oldest first) into whole-file changes where possible, and passages otherwise. */
export function replayEdits(
  edits: CalledEdit[],
  blobs: BlobBatch,
): { whole: Change[]; partly: PartlyKnown[]; editOf(change: Change): CalledEdit | undefined } {
  const paths = new Map<string, CalledEdit[]>();
  const moved = new Set<string>();
  const add = (edit: CalledEdit) => paths.set(edit.path, [...(paths.get(edit.path) ?? []), edit]);
  for (const edit of edits) {
    if (edit.kind === "move") {
      // Copy the file's earlier edits to its new path.
      for (const earlier of paths.get(edit.path) ?? []) add({ ...earlier, path: edit.to });
      moved.add(edit.to);
    }
    const isBareMove = edit.kind === "replace" && edit.replacements.length === 0 && paths.has(edit.path);
    if (!isBareMove) add(edit);
  }
  const whole: Change[][] = [];
  const partly: PartlyKnown[] = [];
  for (const [path, own] of paths) {
    const versions = versionsOf(own, blobs);
    if (versions) whole.push(versions);
    else
      for (const file of passagesOf(path, own))
        partly.push(moved.has(path) && file.change === "modified" ? { ...file, change: "created" } : file);
  }
  return { whole: whole.flat(), partly, editOf: ({ path, at }) => paths.get(path)?.[at] };
}
