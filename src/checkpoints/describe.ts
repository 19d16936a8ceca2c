/** Checkpoints as callers see them. */
import { type Action, type Change, type Checkpoint, type FileState, isCaptured } from "./entries.js";
import type { Ledger } from "./ledger.js";

export interface FileInfo {
  path: string;
  change: "created" | "modified" | "deleted";
  /** Lines, in a listing. Missing for what is not text. */
  added?: number;
  removed?: number;
}

export interface CheckpointInfo {
  id: number;
  time: string;
  action: Action;
  /** What a reversal took back. */
  targets: number[];
  sessionId: string | null;
  turn: string | null;
  prompt: string | null;
  tool: string;
  callId: string | null;
  undone: boolean;
  /** Found by a scan, which cannot tell who made a change. */
  observed: boolean;
  /** Its tool never reported back, so it may hold hand edits. */
  unconfirmed: boolean;
  /** Its tool may still be running. Its files and its number can still change. */
  pending: boolean;
  files: FileInfo[];
  folders: FileInfo[];
  /** What changed but was not captured. */
  skipped: { path: string; reason: string }[];
}

export type LineCounter = (change: Change) => Pick<FileInfo, "added" | "removed"> | undefined;

function infoOf(changes: Change[], is: (state: FileState) => boolean, count?: LineCounter): FileInfo[] {
  return changes.flatMap((each) => {
    const [was, now] = [is(each.before), is(each.after)];
    const change = was && now ? "modified" : was ? "deleted" : "created";
    return isCaptured(each) && (was || now) ? [{ path: each.path, change, ...count?.(each) }] : [];
  });
}

export const describeFiles = (changes: Change[], count?: LineCounter) => ({
  files: infoOf(changes, (state) => state.kind === "file" || state.kind === "link", count),
  folders: infoOf(changes, (state) => state.kind === "folder"),
});

export function describeCheckpoint(
  ledger: Ledger,
  checkpoint: Checkpoint,
  undone: boolean,
  count?: LineCounter,
): CheckpointInfo {
  const { id, time, action, tool, files } = checkpoint;
  return {
    id,
    time,
    action,
    targets: checkpoint.targets ?? [],
    sessionId: checkpoint.sessions.at(action === "write" ? -1 : 0) ?? null,
    turn: checkpoint.turn ?? null,
    prompt: checkpoint.prompt ?? null,
    tool,
    callId: checkpoint.callId ?? null,
    undone,
    observed: checkpoint.observed ?? false,
    unconfirmed: checkpoint.unconfirmed ?? false,
    pending: ledger.isUncommitted(checkpoint),
    ...describeFiles(files, count),
    skipped: files.flatMap(({ path, before, after }) => {
      const unknown = [before, after].find((state) => state.kind === "unknown");
      return unknown ? [{ path, reason: unknown.reason }] : [];
    }),
  };
}
