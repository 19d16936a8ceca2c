/** Checkpoints as callers see them. */
import { turnNumber } from "../model/turns.js";
import { type Action, type Change, type Checkpoint, type FileState, isCaptured } from "./entries.js";
import type { GitActivity } from "./git/types.js";
import type { CheckpointHistory } from "./history.js";
import type { Ledger } from "./ledger.js";
import type { LineCounter } from "./line-counts.js";

export interface FileInfo {
  path: string;
  change: "created" | "modified" | "deleted";
  /** Lines, in a listing. Missing for what is not text, and where there was no time to count them. */
  added?: number;
  removed?: number;
  binary?: true;
  /** Set if this file has been taken back, and others of its checkpoint have not. */
  undone?: true;
}

export interface CheckpointInfo {
  id: number;
  time: string;
  action: Action;
  /** What a reversal took back. */
  targets: number[];
  sessionId: string | null;
  turn: string | null;
  /** Counts the person's prompts in the root session, from 1. */
  turnNumber: number | null;
  prompt: string | null;
  tool: string;
  callId: string | null;
  /** How a shell command began, with secrets masked. */
  command: string | null;
  /** The workspace's repository, then each nested one that it changed files in. */
  git: GitActivity[];
  /** Whether none of it stands. */
  undone: boolean;
  /** The lines of all its text files. Null unless each was counted. */
  lines: { added: number; removed: number } | null;
  /** Found by a scan, which cannot tell who made a change. */
  observed: boolean;
  /** Its tool never reported back, or reported that it `failed`, so it may hold hand edits. */
  unconfirmed: boolean;
  failed: boolean;
  /** Its tool may still be running. Its files and its number can still change. */
  pending: boolean;
  files: FileInfo[];
  folders: FileInfo[];
  /** What changed but was not captured. */
  skipped: { path: string; reason: string }[];
}

type Details = (change: Change) => Partial<FileInfo> | undefined;

function infoOf(changes: Change[], is: (state: FileState) => boolean, details?: Details): FileInfo[] {
  return changes.flatMap((each) => {
    const was = is(each.before);
    const now = is(each.after);
    const change = was && now ? "modified" : was ? "deleted" : "created";
    return isCaptured(each) && (was || now) ? [{ path: each.path, change, ...details?.(each) }] : [];
  });
}

export const describeFiles = (changes: Change[], details?: Details) => ({
  files: infoOf(changes, (state) => state.kind === "file" || state.kind === "link", details),
  folders: infoOf(changes, (state) => state.kind === "folder"),
});

export function describeCheckpoint(
  ledger: Ledger,
  checkpoint: Checkpoint,
  history: CheckpointHistory,
  count?: LineCounter,
): CheckpointInfo {
  const { id, time, action, tool, files } = checkpoint;
  const undone = !history.stands(checkpoint);
  let lines: CheckpointInfo["lines"] = count ? { added: 0, removed: 0 } : null;
  const described = describeFiles(files, (change) => {
    const counted = count?.(change);
    lines =
      lines && counted
        ? { added: lines.added + (counted.added ?? 0), removed: lines.removed + (counted.removed ?? 0) }
        : null;
    const partly = !undone && history.standing(id, change.path) === "undone";
    return partly ? { ...counted, undone: true } : counted;
  });
  return {
    id,
    time,
    action,
    targets: checkpoint.targets ?? [],
    sessionId: checkpoint.sessions.at(action === "write" ? -1 : 0) ?? null,
    turn: checkpoint.turn ?? null,
    turnNumber: turnNumber(checkpoint.turn),
    prompt: checkpoint.prompt ?? null,
    tool,
    callId: checkpoint.callId ?? null,
    command: checkpoint.command ?? null,
    git: checkpoint.git ?? [],
    undone,
    lines,
    observed: checkpoint.observed ?? false,
    unconfirmed: checkpoint.unconfirmed ?? false,
    failed: checkpoint.failed ?? false,
    pending: ledger.isUncommitted(checkpoint),
    ...described,
    skipped: files.flatMap(({ path, before, after }) => {
      const unknown = [before, after].find((state) => state.kind === "unknown");
      return unknown ? [{ path, reason: unknown.reason }] : [];
    }),
  };
}
