import { TARGETS } from "../../model/message.js";
import type { Group, Option } from "./types.js";

export const CONTEXT_OPTIONS = {
  explain: { about: "say what was kept, stubbed, dropped and repaired, in place of the request" },
  budget: { value: "TOKENS", about: "step further until the estimate is within this" },
  "cache-breakpoints": { about: "for Anthropic: mark where the prompt cache is written" },
  "omit-reasoning": { about: "send no reasoning, as after a change of account" },
  "open-ended": { about: "leave a last reply as the last message, to put a prompt after it" },
  whole: { about: "every message, with its output whole: no step and no compaction" },
  agent: { value: "NAME", about: "the agent whose notes and settings apply; default unless given" },
} as const satisfies Record<string, Option>;

const reshape = () => import("../commands/reshape.js");

export const CONTEXT: Group = {
  title: "Shape what the model sees",
  commands: [
    {
      flag: "project-session",
      operand: "S",
      about: "print the history as a provider's request body",
      required: ["to"],
      options: ["explain", "budget", "cache-breakpoints", "omit-reasoning", "open-ended", "whole"],
      meaning: { to: { value: "F", choices: TARGETS, about: "the provider's shape" } },
      load: () => import("../commands/project-session.js"),
    },
    {
      flag: "compact",
      operand: "S",
      about: "put a handoff in place of the history, and in .turnlog/HANDOFF.md",
      options: ["dry-run"],
      load: reshape,
    },
    {
      flag: "uncompact",
      operand: "S",
      about: "take back the newest compaction",
      options: ["dry-run"],
      load: reshape,
    },
    {
      flag: "drop",
      operand: "N",
      about: "take the last N user turns out of the history",
      options: ["session", "dry-run"],
      load: reshape,
    },
    {
      flag: "undrop",
      operand: "S",
      about: "bring back the turns of the last drop",
      options: ["force", "dry-run"],
      meaning: { force: { about: "set aside the messages that have come since" } },
      load: reshape,
    },
    {
      flag: "pin",
      operand: "TEXT",
      about: "keep a text in every request, word for word",
      options: ["session", "dry-run"],
      load: reshape,
    },
    { flag: "unpin", operand: "N", about: "remove pin N", options: ["session", "dry-run"], load: reshape },
  ],
  examples: ["--project-session mywork --to anthropic --explain", "--drop 1 --session mywork"],
};

const debugTools = () => import("../commands/debug-tools.js");

export const TOOLS: Group = {
  title: "Let the model recall",
  commands: [
    {
      flag: "mcp",
      about: "serve the history, notes and artifact tools to an agent, over stdio",
      options: ["session", "agent"],
      meaning: { session: { about: "serve this session, whatever the agent or its hooks say" } },
      load: () => import("../commands/mcp.js"),
    },
    {
      flag: "notes",
      operand: "S [NAME]",
      about: "list a session's notes, or print one",
      options: ["agent"],
      meaning: { agent: { about: "only this agent's notes" } },
      load: () => import("../commands/notes.js"),
    },
    {
      flag: "debug",
      verb: "paths",
      about: "show where the store and each config file are",
      load: () => import("../commands/debug-paths.js"),
    },
    {
      flag: "debug",
      verb: "config",
      about: "show each setting, and the layer that set it",
      load: () => import("../commands/debug-config.js"),
    },
    {
      flag: "debug",
      verb: "agent",
      operand: "NAME",
      about: "show the tools that an agent has, and what removed the others",
      load: debugTools,
    },
    {
      flag: "debug",
      verb: "permissions",
      about: "show the rules, and what they make of each action",
      options: ["agent"],
      load: debugTools,
    },
  ],
  examples: ["--notes mywork handoff/ci.md", "--debug agent default"],
};
