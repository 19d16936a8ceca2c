import { FORMATS } from "../../model/records.js";
import type { Group } from "./types.js";

export const SESSIONS: Group = {
  title: "Write and arrange sessions",
  commands: [
    {
      flag: "session",
      operand: "NAME",
      about: "resume or create a session, and show its summary",
      options: ["parent", "profile", "title", "ephemeral", "dry-run"],
      load: () => import("../commands/session.js"),
    },
    {
      flag: "append",
      operand: "S",
      about: "append messages from stdin, one JSON value a line",
      options: ["from", "parent", "profile", "title", "ephemeral", "dry-run"],
      load: () => import("../commands/append.js"),
    },
    {
      flag: "rename-session",
      operand: "S",
      about: "rename a session",
      required: ["as"],
      options: ["dry-run"],
      load: () => import("../commands/rename-session.js"),
    },
    {
      flag: "fork-session",
      operand: "S",
      about: "start a new session from a copy of this one",
      required: ["as"],
      options: ["at", "dry-run"],
      load: () => import("../commands/fork-session.js"),
    },
    {
      flag: "convert-session",
      operand: "S",
      about: "change the format that a session is stored in",
      required: ["to"],
      meaning: { to: { choices: FORMATS } },
      options: ["dry-run"],
      load: () => import("../commands/convert-session.js"),
    },
    {
      flag: "delete-session",
      operand: "S",
      about: "delete a session and its descendants, after asking",
      options: ["yes", "dry-run", "keep-derived-experiences", "cleanup-derived-experiences"],
      load: () => import("../commands/delete-session.js"),
    },
  ],
  examples: ["--append mywork --from anthropic < messages.jsonl"],
};
