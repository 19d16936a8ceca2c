import type { Option } from "./types.js";

export const LOG_OPTIONS = {
  prompts: { about: "only what the person typed" },
  "no-tools": { about: "leave out tools' calls and results" },
  around: { value: "SEQ", about: "the messages on both sides of a record, such as a search's #12" },
  full: { about: "unfold the text that the agent injected" },
  "no-pager": { about: "print it all, even at a terminal" },
} as const satisfies Record<string, Option>;
