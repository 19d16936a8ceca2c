import type { OptionName } from "./table.js";
import type { Group } from "./types.js";

const REVERSING: OptionName[] = [
  "session",
  "path",
  "dry-run",
  "stat",
  "skip-conflicts",
  "force",
  "keep-unconfirmed",
];
const reverse = () => import("../commands/reverse.js");

export const FILES: Group = {
  title: "Undo changes to files",
  commands: [
    {
      flag: "undo",
      about: "take back the newest write that still stands, keeping edits made since",
      options: ["turn", ...REVERSING],
      load: reverse,
    },
    { flag: "redo", about: "take back the newest undo", options: REVERSING, load: reverse },
    {
      flag: "rewind",
      operand: "S",
      about: "take back the files and the messages of the last turns, together or not at all",
      options: ["turns", "dry-run", "stat", "force", "keep-unconfirmed"],
      load: () => import("../commands/rewind.js"),
    },
    {
      flag: "checkpoint",
      verb: "list",
      about: "list this workspace's checkpoints, newest first",
      options: ["session", "path", "since", "limit"],
      meaning: { limit: { about: "the most checkpoints; 100 unless given" } },
      load: () => import("../commands/checkpoint-list.js"),
    },
    {
      flag: "checkpoint",
      verb: "show",
      operand: "N",
      about: "show N's session, prompt, command, git state and files",
      load: () => import("../commands/checkpoint-show.js"),
    },
    {
      flag: "checkpoint",
      verb: "diff",
      operand: "N[..M]",
      about: "show what N changed, or N to M together, as a patch that git apply takes",
      options: ["current", "stat"],
      load: () => import("../commands/checkpoint-diff.js"),
    },
    {
      flag: "checkpoint",
      verb: "revert",
      operand: "N",
      about: "take back N alone",
      options: REVERSING,
      load: reverse,
    },
    {
      flag: "checkpoint",
      verb: "restore",
      operand: "N",
      about: "take back N and every write after it",
      options: [...REVERSING, "all-sessions"],
      load: reverse,
    },
    {
      flag: "checkpoint",
      verb: "recover",
      about: "roll back a write or an undo that was interrupted",
      options: ["dry-run"],
      load: () => import("../commands/checkpoint-recover.js"),
    },
    {
      flag: "write-file",
      operand: "PATH",
      about: "write stdin to PATH under a checkpoint",
      options: ["session", "dry-run"],
      meaning: { session: { about: "the session that the checkpoint belongs to" } },
      load: () => import("../commands/write-file.js"),
    },
  ],
  examples: ["--undo --turn --dry-run --stat", "--undo --path src/app.ts", "--checkpoint diff 12"],
};
