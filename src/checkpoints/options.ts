/** What callers may ask of a workspace. */
export interface WriteOptions {
  /** The session that the checkpoint belongs to. A session's own workspace knows it. */
  session?: string;
  /** The tool that writes, and its call, for the list. */
  tool?: string;
  callId?: string;
}

export interface CaptureOptions extends WriteOptions {
  /** The files that will be written, if they are known; an empty list says none. Without it, the workspace is scanned. */
  files?: string[];
  /** The shell command that `work` runs, for the list. Its secrets are masked. */
  command?: string;
}

export interface ReverseOptions {
  /** Stay within this session and its descendants. A session's own workspace does by default. */
  session?: string;
  /** Look at every session's checkpoints. A restore that spans several needs it. */
  allSessions?: boolean;
  dryRun?: boolean;
  /** Overwrite conflicts and take back unconfirmed checkpoints. What is overwritten is saved, and redo brings it back. */
  force?: boolean;
  /** Leave unconfirmed checkpoints standing, and take back the others. */
  keepUnconfirmed?: boolean;
  /** Only these files or folders. The rest of each checkpoint still stands. */
  paths?: string[];
  /** Take back what is clean, and leave the files that conflict standing. */
  skipConflicts?: boolean;
  /** Count each file's lines, and make no patch. */
  stat?: boolean;
  /** Mask secrets in the patch and the conflicts that are returned. The files are written exactly. */
  mask?: boolean;
}

export interface CheckpointListOptions extends Pick<ReverseOptions, "session" | "allSessions"> {
  /** 100 unless given. */
  limit?: number;
  /** Only the checkpoints that changed one of these files or folders. */
  paths?: string[];
  since?: Date;
}
