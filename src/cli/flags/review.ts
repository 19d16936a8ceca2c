import type { Group, Option } from "./types.js";

export const REVIEW_OPTIONS = {
  lines: { value: "A[..B]", about: "only this line, or these" },
} as const satisfies Record<string, Option>;

export const REVIEW: Group = {
  title: "See what agents changed",
  commands: [
    {
      flag: "changes",
      operand: "[S]",
      about: "show all that a session changed, or all agents here, as one patch without your own edits",
      options: ["turns", "path", "since", "until", "project", "stat"],
      meaning: {
        turns: { value: "A[..B]", about: "only this turn of S, or these" },
        project: { value: "DIR", about: "the workspace, in place of this one" },
      },
      load: () => import("../commands/changes.js"),
    },
    {
      flag: "blame",
      operand: "PATH",
      about: "show the agent, session, prompt and checkpoint behind each line",
      options: ["lines"],
      load: () => import("../commands/blame.js"),
    },
  ],
  examples: ["--changes --since 1d --stat"],
};
