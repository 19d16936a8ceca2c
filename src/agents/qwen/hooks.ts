import { asObject, asString } from "../../model/json.js";
import { COMMAND_MARK, field, type HookContract, UNDO_COMMAND, UNDO_DESCRIPTION } from "../hook-contract.js";
import { qwenFolder } from "./places.js";

export const hooks: HookContract = {
  folder: qwenFolder,
  events: {
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    StopFailure: "turn-end",
    SubagentStop: "turn-end",
    Stop: "turn-end",
    SessionEnd: "session-end",
  },
  writers: /^(write_file|edit|notebook_edit|run_shell_command|monitor|mcp__.*)$/,
  shells: ["run_shell_command"],
  files: { write_file: field("file_path"), edit: field("file_path"), notebook_edit: field("notebook_path") },
  failed: (payload) => payload.hook_event_name === "PostToolUseFailure",
  // Qwen Code also fires the prompt event, with no text, whenever it sends tool results to the model.
  isOwnPrompt: ({ prompt }) => !asString(prompt)?.trim(),
  workdirField: "directory",
  childKey: (session, child) => `${session}/${child}`,
  recall: { output: ({ error, tool_response }) => [error, asObject(tool_response).llmContent] },
  install: {
    file: "settings.json",
    perSecond: 1,
    atExit: 10,
    onWindows: "shell",
    off: [["disableAllHooks"], true],
    afterChange: "Restart any Qwen Code that is running.",
  },
  undoCommand: {
    file: `commands/${UNDO_COMMAND}.md`,
    text: `---\n${COMMAND_MARK}\ndescription: ${UNDO_DESCRIPTION}\n---\n${UNDO_COMMAND} {{args}}\n`,
  },
};
