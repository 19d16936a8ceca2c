/** The options that the commands on sessions and files share. */
import { DIALECTS } from "../../model/message.js";
import { LOG_LEVELS } from "../../storage/diagnostics.js";
import type { Option } from "./types.js";

export const SHARED_OPTIONS = {
  json: { about: "print one JSON value; a stream prints one a line" },
  format: { value: "F", choices: ["json", "table"], about: "the same as --json, or the usual output" },
  plain: { about: "print without colour, as a pipe or NO_COLOR also does" },
  "log-level": {
    value: "L",
    choices: LOG_LEVELS,
    about: "what goes in turnlog's own log; warn unless given",
  },
  "print-logs": { about: "copy that log to stderr" },
  help: { short: "h", about: "show this help or, after a command, the command's" },
  version: { short: "v", about: "show the version" },

  continue: { about: "in place of S: this workspace's newest session" },
  session: { value: "S", about: "the session to work within" },
  as: { value: "NAME", about: "the new name" },
  at: { value: "SEQ", about: "the last record to take; by default all" },
  to: { value: "T", about: "the format to write" },
  from: {
    value: "F",
    choices: DIALECTS,
    about: "the shape of the messages; turnlog unless given",
  },
  out: { value: "PATH", about: "where to write" },
  parent: { value: "S", about: "make a new session a child of S" },
  profile: { value: "P", about: "the kind of agent" },
  title: { value: "T", about: "the title; by default the first prompt" },
  ephemeral: { short: "e", about: "load nothing and save nothing" },
  yes: { about: "do not ask" },
  raw: { about: "do not mask secrets" },
  follow: { about: "show the last messages, then new ones as they come" },
  "after-seq": { value: "N", about: "start after record N" },
  limit: { value: "N", short: "n", aliases: ["max-count"], about: "the most to show" },
  literal: { about: "find the query as an exact substring, in every message that has it" },

  "all-projects": { about: "the sessions of every project" },
  project: { value: "PATH|ID", aliases: ["workdir"], about: "the sessions of that project" },
  archived: { about: "archived sessions only" },
  all: { about: "archived sessions too" },
  roots: { about: "leave out child sessions" },
  "no-roots": { about: "take in child sessions" },
  children: { value: "S", about: "the children of S, whatever the other filters" },
  group: { value: "GROUP", about: "the members of a context group" },
  source: { value: "AGENT", about: "the sessions from one agent, such as codex, or turnlog for its own" },
  model: { value: "M", about: "the sessions that used a model with M in its name" },
  branch: { value: "B", about: "the sessions that worked on a git branch" },
  repo: { about: "the sessions of every worktree of this repository" },
  role: { value: "R", choices: ["user", "assistant", "tool"], about: "only the messages in this role" },
  sort: { value: "BY", choices: ["updated", "created"], about: "newest first by this time" },

  by: {
    value: "A[,B]",
    about: "group by one or two of day, week, month, model, project, session, agent (or source) and profile",
  },
  since: { value: "WHEN", about: "from a date or time (2026-12-01), or for a time back (7d, 12h, 2w)" },
  until: { value: "WHEN", about: "up to a time, to the end of a date, or to a time back" },
  offset: { value: "N", about: "the first line, from 1" },
  cursor: { value: "C", about: "go on from where the last page ended" },
  pattern: { value: "P", about: "an RE2 regular expression, or plain text" },

  turn: { about: "take back the whole turn, with its subagents' writes" },
  "dry-run": { about: "show what would change, and change nothing" },
  force: {
    about:
      "go past a conflict, a git operation or an unconfirmed checkpoint; --redo brings back what was overwritten",
  },
  path: { value: "P", repeatable: true, about: "only this file or folder; may be given more than once" },
  "skip-conflicts": { about: "take back what is clean, and leave the rest standing" },
  turns: { value: "N", about: "how many turns; 1 unless given" },
  stat: { about: "one line for each file, in place of the patch" },
  reply: { about: "answer a /turnlog-undo prompt on stdout" },
  "keep-unconfirmed": { about: "leave unconfirmed checkpoints standing" },
  "all-sessions": { about: "let a restore span several sessions" },
  current: { about: "compare with the files as they are now" },
} as const satisfies Record<string, Option>;
