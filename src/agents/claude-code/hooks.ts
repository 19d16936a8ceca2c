import { asObject } from "../../model/json.js";
import { COMMAND_MARK, field, type HookContract, UNDO_COMMAND, UNDO_DESCRIPTION } from "../hook-contract.js";
import { claudeFolder } from "./places.js";

export const hooks: HookContract = {
  folder: claudeFolder,
  events: {
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    PermissionDenied: "dropped",
    PreSkillShellCommand: "shell",
    Interrupt: "turn-end",
    StopFailure: "turn-end",
    SubagentStop: "turn-end",
    Stop: "turn-end",
    SessionStart: "compacted",
    SessionEnd: "session-end",
  },
  // Cursor runs these hooks too, so the pattern also has its tools, from `Shell` to `MCP:`.
  writers:
    /^(Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor|Shell|StrReplace|Delete|ApplyPatch|EditNotebook|MCP:.*|mcp__.*)$/,
  sentBy: (payload) => ("cursor_version" in payload || "workspace_roots" in payload ? "cursor" : undefined),
  shells: ["Bash"],
  files: {
    Write: field("file_path"),
    Edit: field("file_path"),
    MultiEdit: field("file_path"),
    NotebookEdit: field("notebook_path"),
  },
  failed: (payload) => payload.hook_event_name === "PostToolUseFailure",
  isOwnPrompt: ({ source }) => source === "system" || source === "poll_event",
  project: (_, env) => env.CLAUDE_PROJECT_DIR,
  childKey: (session, child) => `${session}/${child}`,
  recall: {
    output: ({ error, tool_response }) => [
      error,
      asObject(tool_response).stdout,
      asObject(tool_response).stderr,
    ],
    atStart: true,
  },
  install: {
    file: "settings.json",
    // Before 2.1.101, one unknown event makes Claude Code ignore the whole file, with its permission rules.
    versions: {
      program: "claude",
      transcriptField: "version",
      since: {
        SessionStart: "1.0.62",
        SessionEnd: "1.0.85",
        PostToolUseFailure: "2.0.56",
        StopFailure: "2.1.78",
        PermissionDenied: "2.1.88",
        PreSkillShellCommand: "2.1.332",
        Interrupt: "2.1.335",
      },
      assumed: "2.0.56",
    },
    perSecond: 1,
    atExit: 10,
    onWindows: "args",
    off: [["disableAllHooks"], true],
    afterChange: "Restart any Claude Code that is running.",
  },
  undoCommand: {
    file: `skills/${UNDO_COMMAND}/SKILL.md`,
    text: `---
${COMMAND_MARK}
description: ${UNDO_DESCRIPTION}
argument-hint: "[--path P] [--skip-conflicts] [--dry-run] [--redo]"
disable-model-invocation: true
---
turnlog's prompt hook runs this command, and gives you the outcome. Do not undo anything yourself.
If you were given no outcome, tell the user to run \`turnlog --doctor\`.
`,
  },
};
