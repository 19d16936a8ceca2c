import type { Group, Option } from "./types.js";

export const IMPORTING_OPTIONS = {} as const satisfies Record<string, Option>;

export const IMPORTING: Group = {
  title: "Bring sessions in",
  commands: [
    {
      flag: "import-session",
      operand: "PATH",
      about: "import a bundle, another agent's transcript, or a folder of them",
      options: ["as"],
      meaning: { as: { about: "make an independent copy under this name" } },
      load: () => import("../commands/import-session.js"),
    },
  ],
  examples: ["--import-session ~/.claude/projects"],
};
