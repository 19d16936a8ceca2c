import { asObject, asString, type JsonObject } from "../../model/json.js";
import { COMMAND_MARK, type HookContract, UNDO_COMMAND, UNDO_DESCRIPTION } from "../hook-contract.js";
import { geminiFolder } from "./places.js";

/** Gemini CLI may strip a leading `@`, so both spellings are watched. */
function geminiPath(input: JsonObject) {
  const path = asString(input.file_path);
  return path?.startsWith("@") ? [path, path.replace(/^@[\\/]*/, "")] : [path];
}

export const hooks: HookContract = {
  folder: geminiFolder,
  events: {
    BeforeAgent: "prompt",
    BeforeTool: "before",
    AfterTool: "after",
    AfterAgent: "turn-end",
    SessionEnd: "session-end",
  },
  writers: /^(write_file|replace|run_shell_command|mcp_.*|discovered_tool_.*)$/,
  shells: ["run_shell_command"],
  files: { write_file: geminiPath, replace: geminiPath },
  searching: ["replace"],
  failed: (payload) => Boolean(asObject(payload.tool_response).error),
  workdirField: "dir_path",
  recall: { output: ({ tool_response }) => [asObject(tool_response).llmContent] },
  install: {
    file: "settings.json",
    perSecond: 1000,
    atExit: 10,
    off: [["hooksConfig", "enabled"], false],
    afterChange: "Restart any Gemini CLI that is running.",
  },
  undoCommand: {
    file: `commands/${UNDO_COMMAND}.toml`,
    text: `${COMMAND_MARK}\ndescription = "${UNDO_DESCRIPTION}"\nprompt = "${UNDO_COMMAND} {{args}}"\n`,
  },
};
