import type { Group, Option } from "./types.js";

export const UPKEEP_OPTIONS = {
  "older-than": { value: "DAYS", about: "older than this many days" },
  archive: { about: "archive them" },
  delete: { about: "delete them, after asking" },
  "include-recent": { about: "do not spare sessions that were updated within the hour" },
  "include-shared": { about: "do not spare the members of a context group" },
  "keep-derived-experiences": { about: "keep the experiences that came from it" },
  "cleanup-derived-experiences": { about: "forget the experiences that came from it" },
  apply: { about: "mend what can be proved, keeping the original bytes" },
  "expected-revision": { value: "N", about: "the revision that the inspection showed" },
} as const satisfies Record<string, Option>;

const experience = () => import("../commands/experience.js");
const group = () => import("../commands/group-session.js");

export const SHARING: Group = {
  title: "Carry knowledge between sessions",
  commands: [
    {
      flag: "add-experience",
      operand: "TEXT",
      about: "keep a short lesson for this project's later handoffs",
      options: ["session", "dry-run"],
      meaning: { session: { about: "the session that it came from" } },
      load: experience,
    },
    {
      flag: "list-experiences",
      about: "list this project's lessons",
      options: ["all-projects", "project"],
      meaning: {
        "all-projects": { about: "those of every project" },
        project: { about: "those of that project" },
      },
      load: experience,
    },
    {
      flag: "forget-experience",
      operand: "ID",
      about: "remove a lesson",
      options: ["dry-run"],
      load: experience,
    },
    {
      flag: "group-session",
      operand: "S",
      about: "put a session in a group whose members see a digest of one another",
      required: ["as"],
      meaning: { as: { value: "GROUP", about: "the group" } },
      options: ["dry-run"],
      load: group,
    },
    {
      flag: "ungroup-session",
      operand: "S",
      about: "take a session out of its group",
      options: ["dry-run"],
      load: group,
    },
  ],
  examples: [],
};

export const UPKEEP: Group = {
  title: "Look after the store",
  commands: [
    {
      flag: "archive-session",
      operand: "S",
      about: "hide a session from lists and searches",
      options: ["dry-run"],
      load: () => import("../commands/archive-session.js"),
    },
    {
      flag: "restore-session",
      operand: "S",
      about: "bring an archived session back",
      options: ["follow", "dry-run"],
      load: () => import("../commands/restore-session.js"),
    },
    {
      flag: "prune-sessions",
      about: "show which old sessions would go; archive or delete them",
      required: ["older-than"],
      options: [
        "archive",
        "delete",
        "yes",
        "by",
        "include-recent",
        "include-shared",
        "all-projects",
        "project",
        "archived",
        "all",
        "profile",
        "group",
        "source",
        "dry-run",
      ],
      meaning: {
        by: {
          value: "BY",
          choices: ["updated", "created"],
          about: "which time counts; updated unless given",
        },
      },
      load: () => import("../commands/prune-sessions.js"),
    },
    {
      flag: "gc",
      about: "free the blobs that nothing refers to, after a preview",
      options: ["older-than", "yes", "force", "dry-run"],
      meaning: {
        "older-than": { about: "also forget checkpoints older than this, in every project" },
        force: { about: "go on although a log is damaged" },
      },
      load: () => import("../commands/gc.js"),
    },
    {
      flag: "pack",
      operand: "[S]",
      about: "compress sessions; they are read as before",
      options: ["older-than", "dry-run"],
      meaning: { "older-than": { about: "only the sessions that are older than this" } },
      load: () => import("../commands/pack.js"),
    },
    {
      flag: "unpack",
      operand: "[S]",
      about: "make packed sessions plain files again",
      options: ["dry-run"],
      load: () => import("../commands/pack.js"),
    },
    {
      flag: "doctor",
      about: "verify the whole store, and show where the disk went",
      load: () => import("../commands/doctor.js"),
    },
    {
      flag: "repair-session",
      operand: "S",
      about: "inspect a session for damage, or mend it",
      options: ["dry-run", "apply", "expected-revision"],
      meaning: { "dry-run": { about: "only inspect, which is the default" } },
      load: () => import("../commands/repair-session.js"),
    },
    {
      flag: "reindex",
      about: "build the index and the sidecars again from the transcripts",
      options: ["dry-run"],
      load: () => import("../commands/reindex.js"),
    },
    {
      flag: "relink",
      operand: "OLD NEW",
      about: "give a project that moved its sessions and checkpoints",
      options: ["dry-run"],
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
  examples: ["--prune-sessions --older-than 90 --all-projects"],
};
