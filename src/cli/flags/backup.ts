import type { OptionName } from "./table.js";
import type { Group, Option } from "./types.js";

export const BACKUP_OPTIONS = {
  auto: { about: "push only if remote.auto is set, and tell turnlog's log how it went" },
  machine: { value: "NAME", about: "take over the objects of this machine, which is gone" },
  "new-passphrase": { about: "change the passphrase: asked for, or in TURNLOG_NEW_PASSPHRASE" },
} as const satisfies Record<string, Option>;

const FILTERS: OptionName[] = [
  "project",
  "all-projects",
  "source",
  "profile",
  "group",
  "since",
  "until",
  "model",
  "branch",
  "archived",
  "all",
  "roots",
];

const meaning = {
  "all-projects": { about: "the sessions of every project, as by default" },
  all: { about: "archived sessions too, as by default" },
};

export const BACKUP: Group = {
  title: "Back up, and sync between machines",
  commands: [
    {
      flag: "push",
      operand: "[REMOTE]",
      about: "send what is new to a folder or s3://bucket/prefix; by default remote.url",
      options: ["dry-run", ...FILTERS, "repo", "children", "auto"],
      meaning,
      load: () => import("../commands/push.js"),
    },
    {
      flag: "pull",
      operand: "[REMOTE]",
      about: "merge in what every machine has pushed there, and mend what the store has lost",
      options: ["dry-run", ...FILTERS],
      meaning,
      load: () => import("../commands/pull.js"),
    },
    {
      flag: "verify-remote",
      operand: "[REMOTE]",
      about: "read all of it back, and check it",
      load: () => import("../commands/verify-remote.js"),
    },
    {
      flag: "clean-remote",
      operand: "[REMOTE]",
      about: "rewrite it without what was deleted or scrubbed, under the present key",
      options: ["machine", "new-passphrase", "force", "yes", "dry-run"],
      meaning: {
        force: { about: "go on although some objects cannot be read, and lose what only they held" },
        yes: { about: "do it; without this, a preview" },
      },
      load: () => import("../commands/clean-remote.js"),
    },
  ],
  examples: ["--push /mnt/backup/turnlog"],
};
