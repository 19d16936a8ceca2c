import { asString, type JsonObject } from "../../model/json.js";
import type { HookContract } from "../hook-contract.js";
import { COMMAND_MARK, patchIn, UNDO_COMMAND, UNDO_DESCRIPTION } from "../hook-contract.js";
import { placesOf } from "./places.js";
import { PLUGIN } from "./plugin.js";

/** Returns a tool's target path: `filePath` in opencode 1, `path` in opencode 2. */
const named = (input: JsonObject) => [asString(input.filePath ?? input.path)];

const places = placesOf("opencode");

export const hooks: HookContract = {
  folder: places.settings,
  events: {
    "chat.message": "prompt",
    "tool.execute.before": "before",
    "tool.execute.after": "after",
    "tool.error": "dropped",
    "session.idle": "turn-end",
  },
  writers:
    /^(?!(read|glob|grep|list|lsp|skill|task|subagent|batch|question|invalid|webfetch|(web|code)search|todo(read|write)|plan_(enter|exit))$)/,
  shells: ["bash", "shell"],
  files: {
    write: named,
    edit: named,
    multiedit: named,
    patch: patchIn("patchText"),
    apply_patch: patchIn("patchText"),
  },
  workdirField: "workdir",
  transcript: places.database,
  recall: {
    output: ({ tool_output, exit_code }) => [tool_output, exit_code ? `Exit code ${exit_code}` : undefined],
  },
  install: {
    file: "plugins/turnlog.js",
    source: PLUGIN,
    afterChange: "Restart any opencode that is running. The plugin needs version 1.18.29 or later.",
  },
  undoCommand: {
    file: `commands/${UNDO_COMMAND}.md`,
    text: `---\n${COMMAND_MARK}\ndescription: ${UNDO_DESCRIPTION}\n---\n${UNDO_COMMAND} $ARGUMENTS\n`,
  },
};
