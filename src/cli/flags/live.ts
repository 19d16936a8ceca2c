import type { OptionName } from "./table.js";
import type { Command, Group, Option } from "./types.js";

export const LIVE_OPTIONS = {
  "keep-input": { about: "keep the program's input open for --attach after turnlog's own has ended" },
} as const satisfies Record<string, Option>;

const BROWSING: OptionName[] = [
  "all-projects",
  "project",
  "archived",
  "all",
  "no-roots",
  "profile",
  "group",
  "source",
  "sort",
];
const browse = () => import("../commands/browse.js");
const tab = () => import("../commands/tab.js");

/** What `turnlog` alone means at a terminal. */
export const BROWSE: Command = {
  flag: "browse",
  about: "find, read and tidy sessions with the keyboard; a table when piped",
  options: BROWSING,
  load: browse,
};

export const LIVE: Group = {
  title: "Run, watch and browse",
  commands: [
    BROWSE,
    { flag: "manage", about: "the same as --browse", options: BROWSING, load: browse },
    {
      flag: "run",
      operand: "-- COMMAND…",
      about: "record a program's output, exit status and changes as a session",
      options: ["session", "title", "profile", "parent", "keep-input", "dry-run"],
      meaning: { session: { about: "the session to resume or create; by default a new one" } },
      load: () => import("../commands/run.js"),
    },
    {
      flag: "attach",
      operand: "S",
      about: "replay a session and follow it to its end, sending input to its program",
      options: ["limit"],
      meaning: { limit: { about: "how many earlier messages to replay; all unless given" } },
      load: () => import("../commands/attach.js"),
    },
    {
      flag: "kill-session",
      operand: "S",
      about: "stop the process that holds a session, and keep its log",
      options: ["dry-run"],
      load: () => import("../commands/kill-session.js"),
    },
    { flag: "tab", verb: "list", about: "list the open tabs, in order", load: tab },
    {
      flag: "tab",
      verb: "open",
      operand: "S",
      about: "open a session as the active tab",
      options: ["dry-run"],
      load: tab,
    },
    {
      flag: "tab",
      verb: "close",
      operand: "S",
      about: "close a tab; its session stays",
      options: ["dry-run"],
      load: tab,
    },
  ],
  examples: ["--run --session build -- npm test", "--attach build"],
};
