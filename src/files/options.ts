import type { OptionsOf } from "../model/options.js";
import {
  boolean,
  DRY_RUN,
  LIMIT,
  listOf,
  MASK_ONLY,
  numberRange,
  SESSION,
  SINCE,
  text,
} from "../model/options.js";

/** The options that say which session and tool call a checkpoint belongs to. */
const AUTHOR_OPTIONS = {
  /** The session that is writing. Not needed when the workspace was obtained from a session. */
  session: SESSION.about("the session that the checkpoint belongs to"),
  /** The name of the writing tool, shown in the checkpoint list. */
  tool: text({ mayBeEmpty: true }),
  callId: text({ mayBeEmpty: true }),
};

export const WRITE_OPTIONS = { ...AUTHOR_OPTIONS, dryRun: DRY_RUN };
export type WriteOptions = OptionsOf<typeof WRITE_OPTIONS>;

export const CAPTURE_OPTIONS = {
  ...AUTHOR_OPTIONS,
  /** The files that will be written; [] means none. If omitted, the whole workspace is scanned. */
  files: listOf(text()),
  /** The shell command being captured, shown in the checkpoint list with secrets masked. */
  command: text({ mayBeEmpty: true }),
};
export type CaptureOptions = OptionsOf<typeof CAPTURE_OPTIONS>;

export const PATHS = listOf(text()).flag("--path P", "only this file or folder; may be given more than once");
export const STAT = boolean().flag("--stat", "one line for each file, in place of the patch");

/** The options that reach the checkpoints of a checkout that is gone, or is on another machine. */
export const SOURCE_OPTIONS = {
  session: SESSION.about(
    "only this session's checkpoints, also if its checkout is gone or on another machine",
  ),
  checkout: text().flag("--checkout ID", "the checkout whose checkpoints are meant, if there are several"),
};
export type SourceOptions = OptionsOf<typeof SOURCE_OPTIONS>;

/** The options that an undo shares with a rewind. */
export const TAKE_BACK_OPTIONS = {
  dryRun: DRY_RUN,
  stat: STAT,
  force: boolean().flag(
    "--force",
    "go past a conflict, a git operation or an unconfirmed checkpoint; --redo brings back what was overwritten",
  ),
  keepUnconfirmed: boolean().flag("--keep-unconfirmed", "leave unconfirmed checkpoints standing"),
  /** Mask secrets in the patch and the conflicts that are returned. The files are written exactly. */
  mask: boolean(),
};

export const REVERSE_OPTIONS = {
  /** Only this session and its descendants. A workspace obtained from a session defaults to it. */
  session: SOURCE_OPTIONS.session,
  checkout: SOURCE_OPTIONS.checkout,
  /** Look at every session's checkpoints. A restore that spans several needs it. */
  allSessions: boolean(),
  paths: PATHS,
  skipConflicts: boolean()
    .flag("--skip-conflicts", "take back what is clean, and leave the rest standing")
    .excludes("force"),
  /** A dry run's `preview`. The call then does exactly what that dry run showed, once, or else nothing. */
  expect: text().flag(
    "--expect PREVIEW",
    "do exactly what the dry run with this preview id showed, or nothing",
  ),
  ...TAKE_BACK_OPTIONS,
};
export type ReverseOptions = OptionsOf<typeof REVERSE_OPTIONS>;

export const UNDO_OPTIONS = {
  turn: boolean().flag("--turn", "take back the whole turn, with its subagents' writes"),
  /** The turns to take back, numbered within `session`, or else within the session that worked here last. */
  turns: numberRange()
    .flag("--turns A[..B]", "take back this turn alone, or these, of S or of the newest session here")
    .excludes("turn"),
  ...REVERSE_OPTIONS,
};
export type UndoOptions = OptionsOf<typeof UNDO_OPTIONS>;

export const DIFF_OPTIONS = {
  current: boolean().flag("--current", "compare with the files as they are now"),
  ...SOURCE_OPTIONS,
  ...MASK_ONLY,
};
export const DIFF_RANGE_OPTIONS = { stat: STAT, ...SOURCE_OPTIONS, ...MASK_ONLY };

export const FILE_AT_OPTIONS = {
  before: boolean().flag("--before", "the file as it was before N, not after"),
  ...SOURCE_OPTIONS,
  ...MASK_ONLY,
};
export type FileAtOptions = OptionsOf<typeof FILE_AT_OPTIONS>;

export const CHECKPOINT_LIST_OPTIONS = {
  ...SOURCE_OPTIONS,
  allSessions: REVERSE_OPTIONS.allSessions,
  paths: PATHS,
  since: SINCE,
  limit: LIMIT.about("the most checkpoints; 100 unless given"),
};
export type CheckpointListOptions = OptionsOf<typeof CHECKPOINT_LIST_OPTIONS>;
