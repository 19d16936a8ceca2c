/** The hooks use Claude Code's event names, for which Copilot CLI sends nearly Claude Code's payloads. */
import { join } from "node:path";
import { asObject, asString } from "../../model/json.js";
import { field, type HookContract } from "../hook-contract.js";
import { copilotFolder, copilotSessions } from "./places.js";

export const hooks: HookContract = {
  folder: copilotFolder,
  events: {
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
    Stop: "turn-end",
    SessionEnd: "session-end",
  },
  // An MCP tool is named `server-tool`.
  writers: /^(Write|Edit|Bash|apply_patch|write_bash|powershell|write_powershell|.+-.+)$/,
  shells: ["Bash"],
  files: { Write: field("path"), Edit: field("path") },
  failed: (payload) => payload.hook_event_name === "PostToolUseFailure",
  /** Attributes a subagent's events to its parent session, whose transcript has the subagent's calls. */
  normalize(payload, env, userHome) {
    const session = asString(payload.parent_agent_id) ?? asString(payload.session_id) ?? "";
    const path = /^[\w-]+$/.test(session)
      ? join(copilotSessions(env, userHome), session, "events.jsonl")
      : undefined;
    return {
      ...payload,
      transcript_path: asString(payload.transcript_path) ?? path,
      session_id: session,
      agent_id: payload.tool_name ? undefined : payload.agent_id,
    };
  },
  writesLate: true,
  reply: ({ hookSpecificOutput }) => ({ additionalContext: asObject(hookSpecificOutput).additionalContext }),
  recall: { output: ({ error, tool_result }) => [error, asObject(tool_result).text_result_for_llm] },
  install: {
    file: "hooks/turnlog.json",
    perSecond: 1,
    atExit: 10,
    afterChange: "Restart any Copilot CLI that is running.",
  },
};
