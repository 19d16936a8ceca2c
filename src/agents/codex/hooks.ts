import { asString } from "../../model/json.js";
import { type HookContract, patchIn } from "../hook-contract.js";
import { codexFolder } from "./places.js";

export const hooks: HookContract = {
  folder: codexFolder,
  events: {
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    Interrupt: "turn-end",
    SubagentStop: "turn-end",
    Stop: "turn-end",
    SessionStart: "compacted",
    SessionEnd: "session-end",
  },
  writers: /^(apply_patch|Bash|mcp__.*)$/,
  shells: ["Bash"],
  files: { apply_patch: patchIn("command") },
  project: (payload) => asString(payload.workspace_cwd),
  recall: { output: ({ tool_response }) => [tool_response], atStart: true, hasNoStatus: true },
  install: {
    file: "hooks.json",
    perSecond: 1,
    atExit: 3,
    afterChange: "Start Codex, type /hooks and trust turnlog's hooks. Until then Codex silently skips them.",
  },
};
