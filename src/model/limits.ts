/** One record, one artifact, or one line of input. The largest seen in real use is about 18 MB. */
export const MAX_RECORD_BYTES = 128 * 1024 * 1024;

/** Arrays and objects within one another. Every common JSON and MessagePack decoder takes this many. */
export const MAX_DEPTH = 256;

export const MAX_NAME_CHARS = 128;

/** A file that a checkpoint will keep. */
export const MAX_CHECKPOINT_FILE_BYTES = 256 * 1024 * 1024;

/** What a scan around a shell command will take on. */
export const SCAN_LIMITS = {
  files: 200_000,
  fileBytes: 32 * 1024 * 1024,
  /** For a file that git ignores: `.env` is kept, a build product is not. */
  ignoredFileBytes: 1024 * 1024,
  /** All the content that one baseline refers to. */
  totalBytes: 2 * 1024 * 1024 * 1024,
};
