import { HOOKED_AGENTS } from "../../agents/registry.js";
import type { Group } from "./types.js";

export const HOOKS: Group = {
  title: "Hook into your agents",
  commands: [
    {
      flag: "install-hooks",
      operand: "[AGENT]",
      operandChoices: HOOKED_AGENTS,
      about: "checkpoint an agent's writes and keep its sessions; by default, every agent here",
      options: ["dry-run"],
      load: () => import("../commands/install-hooks.js"),
    },
    {
      flag: "uninstall-hooks",
      operand: "[AGENT]",
      operandChoices: HOOKED_AGENTS,
      about: "take the hooks out again; checkpoints and sessions stay",
      options: ["dry-run"],
      load: () => import("../commands/uninstall-hooks.js"),
    },
    {
      flag: "hook",
      operand: "AGENT",
      operandChoices: HOOKED_AGENTS,
      about: "what the agent calls, with its payload on stdin; it prints nothing and exits 0",
      options: ["reply"],
      load: () => import("../commands/hook.js"),
    },
  ],
  examples: ["--install-hooks --dry-run", "--install-hooks codex"],
};
