/** Converts the ledger's checkpoint records into the public `CheckpointInfo`. */
import { turnNumber } from "../model/turns.js";
import { type Action, type Change, type Checkpoint, type FileState, isCaptured } from "./entries.js";
import type { GitActivity } from "./git/types.js";
import type { CheckpointHistory } from "./history.js";
import type { Ledger } from "./ledger.js";
import type { LineCounter } from "./line-counts.js";

export interface FileInfo {
  path: string;
  change: "created" | "modified" | "deleted";
  /** Lines added. Missing, like `removed`, if the file is not text, or counting was skipped or failed. */
  added?: number;
  removed?: number;
  binary?: true;
  /** Set if this file's change was undone while others in its checkpoint were not. */
  undone?: true;
}

export interface CheckpointInfo {
  id: number;
  time: string;
  action: Action;
  /** For an undo, redo, revert or restore: the ids of the checkpoints that it reversed. */
  targets: number[];
  /** For a reversal: the checkpoints of other checkouts that it reversed. */
  foreignTargets: { checkout: string; id: number }[];
  /** The id of the checkout that numbered this checkpoint. */
  checkout: string;
  /** That checkout's folder, if it is gone or on another machine. Null for the current checkout. */
  foreignRoot: string | null;
  sessionId: string | null;
  turn: string | null;
  /** The position of the turn among the user's prompts in the root session, from 1. */
  turnNumber: number | null;
  prompt: string | null;
  tool: string;
  callId: string | null;
  /** The start of the shell command, with secrets masked. */
  command: string | null;
  /** Git's activity in the workspace's repository, then in each nested one with changed files. */
  git: GitActivity[];
  /** Whether none of the checkpoint's changes is still in effect. */
  undone: boolean;
  /** Line totals over the checkpoint's text files. Null unless every file was counted. */
  lines: { added: number; removed: number } | null;
  /** Whether the changes were found by a workspace scan, which cannot tell who made them. */
  observed: boolean;
  /** The changes may be someone else's: the tool failed, never reported its end, or overlapped another. */
  unconfirmed: boolean;
  failed: boolean;
  /** The sessions whose commands overlapped, if it is not known which of them made the changes. */
  candidates: string[];
  /** The tool may still be running, so the checkpoint's files and id can still change. */
  pending: boolean;
  files: FileInfo[];
  folders: FileInfo[];
  /** Paths that changed but whose content was not saved. */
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
  const origin = history.origins.get(id);
  const stands = history.stands(checkpoint);
  const undone = !stands && !history.isPassedOver(checkpoint);
  const isNobodys = checkpoint.candidates !== undefined && checkpoint.unconfirmed;
  let lines: CheckpointInfo["lines"] = count ? { added: 0, removed: 0 } : null;
  const described = describeFiles(files, (change) => {
    const counted = count?.(change);
    lines =
      lines && counted
        ? { added: lines.added + (counted.added ?? 0), removed: lines.removed + (counted.removed ?? 0) }
        : null;
    const partly = stands && history.standing(id, change.path) === "undone";
    return partly ? { ...counted, undone: true } : counted;
  });
  return {
    id: origin?.id ?? id,
    time,
    action,
    targets: origin?.targets ?? checkpoint.targets ?? [],
    foreignTargets: (checkpoint.foreign ?? []).map((part) => ({ checkout: part.checkout, id: part.id })),
    checkout: origin?.checkout ?? ledger.checkout.id,
    foreignRoot: origin?.root ?? null,
    sessionId: isNobodys ? null : (checkpoint.sessions.at(action === "write" ? -1 : 0) ?? null),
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
    candidates: [...new Set(checkpoint.candidates?.flatMap(({ sessions }) => sessions.slice(-1)))],
    pending: ledger.isUncommitted(checkpoint),
    ...described,
    skipped: files.flatMap(({ path, before, after }) => {
      const unknown = [before, after].find((state) => state.kind === "unknown");
      return unknown ? [{ path, reason: unknown.reason }] : [];
    }),
  };
}
