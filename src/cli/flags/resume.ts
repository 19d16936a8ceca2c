import { RESUMABLE_AGENTS } from "../../agents/registry.js";
import type { Group, Option } from "./types.js";

export const RESUME_OPTIONS = {
  in: { value: "AGENT", choices: RESUMABLE_AGENTS, about: "go on in this agent" },
  "no-launch": { about: "print the agent's command, and do not start it" },
} as const satisfies Record<string, Option>;

export const RESUME: Group = {
  title: "Go on with a session",
  commands: [
    {
      flag: "resume",
      operand: "S",
      about: "resume a session, even one that its agent has lost, or in another agent",
      options: ["in", "project", "no-launch", "dry-run"],
      meaning: { project: { value: "DIR", about: "the folder to go on in; by default the session's" } },
      load: () => import("../commands/resume.js"),
    },
    {
      flag: "handoff",
      operand: "S",
      about: "print what any agent needs in order to carry on",
      load: () => import("../commands/handoff.js"),
    },
  ],
  examples: ["--resume mywork --in codex"],
};
