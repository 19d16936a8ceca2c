import { fileURLToPath } from "node:url";
import type { JsonObject } from "../../model/json.js";
import { asString } from "../../model/json.js";
import type { HookContract } from "../hook-contract.js";
import { piFolder } from "./agent.js";
import { extension } from "./extension.js";

/** pi tidies a path before it opens it. */
function piPath(input: JsonObject, userHome: string) {
  const path = asString(input.path)
    ?.replace(/^@/, "")
    .replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ")
    .replace(/^~(?=\/)/, () => userHome);
  return [path?.startsWith("file:///") ? fileURLToPath(path) : path];
}

const events = {
  before_agent_start: "prompt",
  command: "command",
  tool_call: "before",
  tool_result: "after",
  agent_end: "turn-end",
  session_compact: "compacted",
  session_shutdown: "session-end",
} as const;

export const hooks: HookContract = {
  folder: piFolder,
  events,
  writers: /^(?!(read|grep|find|ls|question|questionnaire|ask_user)$)/,
  files: { write: piPath, edit: piPath },
  failed: (payload) => payload.is_error === true,
  install: {
    file: "extensions/turnlog.js",
    source: extension(Object.keys(events)),
    afterChange: "Type /reload in any pi that is running.",
  },
};
