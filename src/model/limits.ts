/** The size limit for a record, stored tool output or input line. The largest seen in use is about 18 MB. */
export const MAX_RECORD_BYTES = 128 * 1024 * 1024;

/** The nesting limit for arrays and objects. Every common JSON and MessagePack decoder accepts this depth. */
export const MAX_DEPTH = 256;

export const MAX_NAME_CHARS = 128;

/** The largest file that a checkpoint saves for undo. */
export const MAX_CHECKPOINT_FILE_BYTES = 256 * 1024 * 1024;

/** Limits on the workspace scan that detects which files a shell command changed. */
export const SCAN_LIMITS = {
  files: 200_000,
  fileBytes: 32 * 1024 * 1024,
  /** The size limit for git-ignored files: enough to save `.env`, but not a build product. */
  ignoredFileBytes: 1024 * 1024,
  /** The combined size of the files in one baseline (the saved state that scans compare against). */
  totalBytes: 2 * 1024 * 1024 * 1024,
};
