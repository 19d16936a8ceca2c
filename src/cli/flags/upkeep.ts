import type { Group } from "./types.js";

export const UPKEEP: Group = {
  title: "Look after the store",
  commands: [
    {
      flag: "archive-session",
      operand: "S",
      about: "hide a session from lists and searches",
      load: () => import("../commands/archive-session.js"),
    },
    {
      flag: "restore-session",
      operand: "S",
      about: "bring an archived session back",
      options: ["follow", "raw"],
      load: () => import("../commands/restore-session.js"),
    },
    {
      flag: "reindex",
      about: "build the index and the sidecars again from the transcripts",
      load: () => import("../commands/reindex.js"),
    },
    {
      flag: "relink",
      operand: "OLD NEW",
      about: "give a project that moved its sessions and checkpoints",
      load: () => import("../commands/relink.js"),
    },
    {
      flag: "completions",
      operand: "SHELL",
      operandChoices: ["bash", "zsh", "fish", "sessions"],
      about: "print a completion script, or the session names that it offers",
      load: () => import("../commands/completions.js"),
    },
  ],
  examples: [],
};
