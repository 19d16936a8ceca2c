/**
 * What a transcript's edits come to. Where it tells a file's whole text, the edits are replayed on it, and give
 * a true patch. Otherwise only the passages that they replaced are known, and not where in the file those lie.
 */
import type { Replacement } from "../../agents/edit-calls.js";
import { ABSENT, type Change, type FileState } from "../../files/entries.js";
import type { BlobBatch } from "../../storage/blobs.js";
import type { CalledEdit } from "./transcript-edits.js";

export interface EditedPassage {
  before: string;
  after: string;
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

/** The file after an edit: null if it is gone, and undefined if that cannot be known. */
function textAfter(edit: CalledEdit, before: string | undefined): string | null | undefined {
  if (edit.kind === "write") return edit.text;
  if (edit.kind !== "replace") return null;
  return edit.replacements.length > 0 ? edit.replacements.reduce(replaced, before) : undefined;
}

/** Joins an edit to the earlier ones that it rewrites, so that text which came and went is not shown. */
function addPassage(passages: EditedPassage[], replacement: Replacement): EditedPassage[] {
  const { old, text } = replacement;
  const within = passages.findLast(({ after }) => old !== "" && after.includes(old));
  if (within)
    return passages.map((each) =>
      each === within ? { ...each, after: replaced(each.after, replacement) ?? "" } : each,
    );
  let before = old;
  const others = passages.filter((earlier) => {
    const undone = earlier.after.trim()
      ? replaced(before, { old: earlier.after, text: earlier.before })
      : undefined;
    before = undone ?? before;
    return undone === undefined;
  });
  return [...others, { before, after: text }];
}

function passagesOf(path: string, edits: CalledEdit[]): PartlyKnown[] {
  let passages: EditedPassage[] = [];
  for (const edit of edits) {
    if (edit.kind === "replace") passages = edit.replacements.reduce(addPassage, passages);
    else passages = edit.kind === "write" ? [{ before: "", after: edit.text }] : [];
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

/** One file's edits as whole versions, if each one's text is known. */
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

/** `edits` are oldest first. */
export function replayEdits(
  edits: CalledEdit[],
  blobs: BlobBatch,
): { whole: Change[]; partly: PartlyKnown[] } {
  const paths = new Map<string, CalledEdit[]>();
  const moved = new Set<string>();
  const add = (edit: CalledEdit) => paths.set(edit.path, [...(paths.get(edit.path) ?? []), edit]);
  for (const edit of edits) {
    if (edit.kind === "move") {
      // The file takes its edits with it.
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
      partly.push(
        ...passagesOf(path, own).map((file) =>
          moved.has(path) && file.change === "modified" ? { ...file, change: "created" as const } : file,
        ),
      );
  }
  return { whole: whole.flat(), partly };
}
