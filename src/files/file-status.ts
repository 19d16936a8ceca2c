/** Describes what a patch's lines do not show: a rename, and a change of mode or of line endings. */
import type { BlobBatch } from "../storage/blobs.js";
import { type Change, type FileState, isCaptured } from "./entries.js";
import { lineEndingOf, toLines } from "./line-diff.js";
import { contentOf } from "./patch.js";
import { renamedFrom } from "./renames.js";

export interface FileStatus {
  /** The path that this file had, or has now. */
  renamedFrom?: string;
  renamedTo?: string;
  /** The permissions in octal, such as `644`, if they changed. */
  mode?: { from: string; to: string };
  /** Set if every line's ending was converted. */
  lineEndings?: { from: "LF" | "CRLF"; to: "LF" | "CRLF" };
}

export function statusOf({ before, after }: Change, blobs: BlobBatch): FileStatus {
  const status: FileStatus = {};
  if (before.kind !== "file" || after.kind !== "file") return status;
  if (before.mode !== after.mode) status.mode = { from: before.mode.toString(8), to: after.mode.toString(8) };
  const from = lineEndingOf(contentOf(before, blobs));
  const to = lineEndingOf(contentOf(after, blobs));
  if (from && to && from !== to)
    status.lineEndings = to === "\n" ? { from: "CRLF", to: "LF" } : { from: "LF", to: "CRLF" };
  return status;
}

/** Returns the status of each changed path. A deleted file is paired with at most one created file. */
export function statusesOf(changes: Change[], blobs: BlobBatch): Map<string, FileStatus> {
  const captured = changes.filter(isCaptured);
  const statuses = new Map(captured.map((change) => [change.path, statusOf(change, blobs)]));
  const deleted = new Set(
    captured.filter(({ before, after }) => before.kind === "file" && after.kind === "absent"),
  );
  const read = new Map<FileState, string[]>();
  const linesOf = (state: FileState) => {
    if (!read.has(state)) read.set(state, toLines(contentOf(state, blobs)));
    return read.get(state) ?? [];
  };
  for (const created of captured) {
    // All empty files are alike, so two of them are no sign of a rename.
    if (deleted.size === 0 || created.before.kind !== "absent" || linesOf(created.after).length === 0)
      continue;
    const source = renamedFrom({ files: [created, ...deleted] }, created, linesOf);
    if (!source) continue;
    deleted.delete(source);
    statuses.set(created.path, { renamedFrom: source.path });
    statuses.set(source.path, { renamedTo: created.path });
  }
  return statuses;
}
