import type { OptionsOf } from "../model/options.js";
import { boolean, DRY_RUN, LIMIT, listOf, MASK_ONLY, SESSION, SINCE, text } from "../model/options.js";

/** The options that say which session and tool call a checkpoint belongs to. */
const AUTHOR_OPTIONS = {
  /** Not needed when the workspace was obtained from a session. */
  session: SESSION.about("the session that the checkpoint belongs to"),
  /** The name of the writing tool and the id of its call, shown in the checkpoint list. */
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
  session: SESSION,
  /** Look at every session's checkpoints. A restore that spans several needs it. */
  allSessions: boolean(),
  paths: PATHS,
  skipConflicts: boolean()
    .flag("--skip-conflicts", "take back what is clean, and leave the rest standing")
    .excludes("force"),
  ...TAKE_BACK_OPTIONS,
};
export type ReverseOptions = OptionsOf<typeof REVERSE_OPTIONS>;

export const UNDO_OPTIONS = {
  turn: boolean().flag("--turn", "take back the whole turn, with its subagents' writes"),
  ...REVERSE_OPTIONS,
};
export type UndoOptions = OptionsOf<typeof UNDO_OPTIONS>;

export const DIFF_OPTIONS = {
  current: boolean().flag("--current", "compare with the files as they are now"),
  ...MASK_ONLY,
};
export const DIFF_RANGE_OPTIONS = { stat: STAT, ...MASK_ONLY };

export const CHECKPOINT_LIST_OPTIONS = {
  session: SESSION,
  allSessions: REVERSE_OPTIONS.allSessions,
  paths: PATHS,
  since: SINCE,
  limit: LIMIT.about("the most checkpoints; 100 unless given"),
};
export type CheckpointListOptions = OptionsOf<typeof CHECKPOINT_LIST_OPTIONS>;
