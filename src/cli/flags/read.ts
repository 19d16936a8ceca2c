import type { OptionName } from "./table.js";
import type { Group } from "./types.js";

const FILTERS: OptionName[] = [
  "all-projects",
  "project",
  "repo",
  "archived",
  "all",
  "roots",
  "no-roots",
  "children",
  "profile",
  "group",
  "source",
  "model",
  "branch",
  "since",
  "until",
  "sort",
  "limit",
];

export const READING: Group = {
  title: "Find and read sessions",
  commands: [
    {
      flag: "list-sessions",
      about: "list this workspace's root sessions, newest first",
      options: FILTERS,
      meaning: { limit: { about: "the most sessions; 100 unless given" } },
      load: () => import("../commands/list-sessions.js"),
    },
    {
      flag: "search-sessions",
      operand: "QUERY",
      about: "search names, titles, messages and artifacts, in all projects",
      options: ["literal", "raw", "role", "session", ...FILTERS],
      meaning: {
        session: { about: "only this session and its subagents, with more of their matches" },
        limit: { about: "the most sessions; 20 unless given" },
      },
      load: () => import("../commands/search-sessions.js"),
    },
    {
      flag: "inspect-session",
      operand: "[S]",
      about: "show a session's summary, or follow it",
      options: ["follow", "limit", "raw"],
      meaning: { limit: { about: "how many earlier messages --follow starts with; 10 unless given" } },
      load: () => import("../commands/inspect-session.js"),
    },
    {
      flag: "session-log",
      operand: "S",
      about: "show the conversation",
      options: ["raw"],
      load: () => import("../commands/session-log.js"),
    },
    {
      flag: "session-events",
      operand: "S",
      about: "show the records",
      options: ["after-seq", "limit", "raw"],
      load: () => import("../commands/session-events.js"),
    },
    {
      flag: "usage",
      operand: "[S]",
      about: "show tokens and cost, of one session or of all",
      options: ["by", "since", "out"],
      meaning: { out: { about: "write the rows to a file: CSV for a .csv path, else JSON lines" } },
      load: () => import("../commands/usage.js"),
    },
    {
      flag: "read-artifact",
      operand: "ID",
      about: "read long tool output, a page at a time",
      options: ["offset", "limit", "cursor", "raw"],
      meaning: {
        limit: { about: "the most lines; 200 unless given" },
        raw: { about: "print the whole artifact, exactly" },
      },
      load: () => import("../commands/read-artifact.js"),
    },
    {
      flag: "grep-artifact",
      operand: "ID",
      about: "find lines in long tool output",
      required: ["pattern"],
      options: ["offset", "limit", "cursor"],
      meaning: { limit: { about: "the most matches; 200 unless given" } },
      load: () => import("../commands/grep-artifact.js"),
    },
  ],
  examples: ["--search-sessions 'auth OR jwt'", "--inspect-session --follow"],
};
