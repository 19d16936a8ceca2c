import type { Group, Option } from "./types.js";

export const IMPORTING_OPTIONS = {
  watch: { about: "keep going, and import what the agents write" },
} as const satisfies Record<string, Option>;

export const IMPORTING: Group = {
  title: "Bring sessions in",
  commands: [
    {
      flag: "sync",
      about: "import what is new from every agent on this machine",
      options: ["watch", "dry-run"],
      load: () => import("../commands/sync.js"),
    },
    {
      flag: "import-session",
      operand: "PATH",
      about: "import a bundle, another agent's transcript, or a folder of them",
      options: ["as", "dry-run"],
      meaning: { as: { about: "make an independent copy under this name" } },
      load: () => import("../commands/import-session.js"),
    },
  ],
  examples: ["--sync", "--import-session run.traj"],
};
