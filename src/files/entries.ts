/** What a ledger holds. */
import type { GitActivity, GitMark } from "./git/types.js";

export interface RegularFile {
  kind: "file";
  blob: string;
  mode: number;
  /** Only for a file with several names: which file it was, and another of its names if one is known. */
  inode?: number;
  linkedTo?: string;
}

export type FileState =
  | { kind: "absent" }
  | RegularFile
  | { kind: "link"; target: string }
  | { kind: "folder"; mode: number }
  /** Something is there that was not captured. It is never taken for absent, and never written over. */
  | { kind: "unknown"; reason: string; stamp?: string; folderMode?: number };

export const ABSENT: FileState = { kind: "absent" };
export const IGNORED_FOLDER: FileState & { kind: "unknown" } = {
  kind: "unknown",
  reason: "it is an ignored folder",
  stamp: "folder",
};

export const newFile = (blob: string): FileState => ({ kind: "file", blob, mode: 0o666 & ~process.umask() });
export const newFolder = (): FileState => ({ kind: "folder", mode: 0o777 & ~process.umask() });

export interface Change {
  /** From the workspace's root, with `/`. No folder on the way is a link. */
  path: string;
  before: FileState;
  after: FileState;
  /** When `after` was seen, as a ledger `seq`. Captures overlap, so this, not a checkpoint's number, is the order. */
  at: number;
  /** The file came from somewhere that was not captured, so removing it could remove its only copy. */
  movedIn?: true;
}

/** Who is behind a change. */
export interface Author {
  /** The session and its ancestors, root first. Empty outside any session. */
  sessions: string[];
  /** Shared by all that the root session and its subagents do for one prompt. */
  turn?: string;
  prompt?: string;
  tool: string;
  callId?: string;
  /** How a shell command began, with secrets masked. */
  command?: string;
}

export type Action = "write" | "undo" | "redo" | "revert" | "restore";

/** A target that a reversal did not simply take back whole. */
export interface PartialTarget {
  id: number;
  /** The paths that the reversal dealt with, if not all. The others still stand. */
  only?: string[];
  /** Those of them that it left alone, because taking them back was not safe. */
  left?: string[];
}

/** A write or a reversal. */
export interface Operation extends Author {
  action: Action;
  /** The checkpoints that a reversal takes back. */
  targets?: number[];
  partial?: PartialTarget[];
  git?: GitActivity[];
  files: Change[];
}

export type LedgerEntry =
  | { type: "header"; format: number }
  /** A prompt, from an agent whose transcript is not at hand yet. */
  | { type: "turn"; session: string; turn: string; prompt: string }
  /** A tool is about to run. With `watched` it named its files; without, the baseline is its "before". */
  | ({ type: "begin"; watched?: { path: string; before: FileState }[]; marks?: GitMark[] } & Author)
  /** Changes that another capture came upon while capture `of` was open, and set aside for it. */
  | { type: "seen"; of: number; files: Change[] }
  /** turnlog itself is about to change files. Until something ends it, this is the journal. */
  | ({ type: "intent"; rewind?: { session: string; seq: number } } & Operation)
  /** `failed`: it is unconfirmed because its tool reported that it had failed. */
  | ({
      type: "checkpoint";
      id: number;
      ends?: number;
      observed?: true;
      unconfirmed?: true;
      failed?: true;
    } & Operation)
  /** A capture or an intent left nothing to record. With `reason`, because it could not look. */
  | { type: "cancel"; ends?: number; reason?: string; unconfirmed?: true };

/** Each record repeats the ledger's running state, so that a hook reads only the end of it. */
export type LedgerRecord = LedgerEntry & {
  seq: number;
  time: string;
  blobs?: string[];
  /** The captured paths that git ignored at the time. A push leaves their versions on this machine. */
  ignored?: string[];
  /** The highest checkpoint number so far. */
  last: number;
  /** The `begin` and `intent` records that have not been ended. */
  open: number[];
};

export type Recorded<T extends LedgerEntry["type"]> = Extract<LedgerRecord, { type: T }>;
export type Checkpoint = Recorded<"checkpoint">;

export const sessionsOf = (record: LedgerRecord): string[] =>
  record.type === "turn" ? [record.session] : "sessions" in record ? record.sessions : [];

export const authorOf = ({ sessions, turn, prompt, tool, callId, command }: Author): Author => ({
  sessions,
  turn,
  prompt,
  tool,
  callId,
  command,
});

/** Whether two states hold the same thing, whatever their modes. */
export function sameContent(a: FileState, b: FileState): boolean {
  if (a.kind === "file" && b.kind === "file") return a.blob === b.blob;
  if (a.kind === "link" && b.kind === "link") return a.target === b.target;
  if (a.kind === "unknown" && b.kind === "unknown") return a.stamp === b.stamp;
  return a.kind === b.kind;
}

export const modeOf = (state: FileState): number | undefined => ("mode" in state ? state.mode : undefined);
/** Windows keeps only whether a file may be written, and makes the other bits up. */
const MODE_BITS = process.platform === "win32" ? 0o200 : 0o7777;
export const sameState = (a: FileState, b: FileState): boolean =>
  sameContent(a, b) && (((modeOf(a) ?? 0) ^ (modeOf(b) ?? 0)) & MODE_BITS) === 0;
export const isRepository = (path: string): boolean => /(?:^|\/)\.(?:git|hg|jj|svn)$/.test(path);
export const isCaptured = (change: Change): boolean =>
  change.before.kind !== "unknown" && change.after.kind !== "unknown";

/** The folders above a path, outermost first. */
export function foldersAbove(path: string): string[] {
  return Array.from(path.matchAll(/\//g), (slash) => path.slice(0, slash.index));
}

/** Such as the `__pycache__` that running a test leaves. It is worth a mention, but not a checkpoint. */
export const isNewIgnoredFolder = ({ before, after }: Change): boolean =>
  before.kind === "absent" && sameContent(after, IGNORED_FOLDER);

/** Left out of a scan even where nothing says so: a tool made them, and can make them again. */
export const isDerivedFolder = (path: string): boolean =>
  /(?:^|\/)(?:node_modules|__pycache__|\.venv|\.(?:mypy|pytest|ruff)_cache)$/.test(path);

/** Something went that undo cannot bring back, and that no tool can make again. */
export const isUncapturedRemoval = ({ path, before, after }: Change): boolean =>
  before.kind === "unknown" && after.kind === "absent" && !isDerivedFolder(path);
