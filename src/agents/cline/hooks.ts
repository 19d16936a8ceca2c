/**
 * Cline's command line does not report what the user typed, and does not wait for the hook that reports the
 * start of a turn. It does wait for the hooks around a tool, so a turn begins with its first call that may
 * write, and the prompt is taken from the transcript.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { asArray, asObject, asString, type Json, type JsonObject, tryParse } from "../../model/json.js";
import { opensTurn, textOf } from "../../model/message.js";
import { ifPresent } from "../../storage/files.js";
import { embedded } from "../fields.js";
import { field, type HookContract, patchIn } from "../hook-contract.js";
import { clineFolder, clineSessions } from "./places.js";
import { readMessage } from "./reader.js";

/** The name of each event in a payload, by the name of the script that Cline runs for it. */
const SCRIPTS = {
  PreToolUse: "tool_call",
  PostToolUse: "tool_result",
  TaskComplete: "agent_end",
  TaskCancel: "agent_abort",
  TaskError: "agent_error",
  SessionShutdown: "session_shutdown",
};

/** Joins the commands of a `run_commands` call. Returns undefined unless each is a line for the shell. */
function commandsIn(input: Json | undefined): string | undefined {
  const { commands, command, cmd, args } = asObject(input);
  const list = [embedded(commands) ?? command ?? cmd ?? input].flat();
  return !args && list.every((each) => typeof each === "string") ? list.join("\n") : undefined;
}

/** Returns a tool event's call. Some versions give only `parameters`, in which every value is text. */
function callIn(payload: JsonObject): JsonObject {
  const call = asObject(payload.tool_call ?? payload.tool_result);
  const summary = asObject(payload.preToolUse ?? payload.postToolUse);
  const name = call.name ?? summary.toolName;
  const input = call.input ?? summary.parameters;
  const fields = typeof input === "string" ? { input } : asObject(input);
  return {
    tool_name: name,
    tool_use_id: call.id,
    tool_input: name === "run_commands" ? { command: commandsIn(input) } : fields,
  };
}

function latestPrompt(transcript: string): { id: string; text: string } | undefined {
  const document = tryParse(ifPresent(() => readFileSync(transcript, "utf8")) ?? "");
  const lines = asArray(asObject(document).messages).map(asObject);
  for (const [index, line] of [...lines.entries()].reverse()) {
    const message = line.role === "user" ? readMessage(line) : undefined;
    if (message && opensTurn(message))
      return { id: asString(line.id) ?? String(index), text: message.typed ?? textOf(message.content) };
  }
  return undefined;
}

export const hooks: HookContract = {
  folder: clineFolder,
  events: {
    tool_call: "before",
    tool_result: "after",
    agent_end: "turn-end",
    agent_abort: "turn-end",
    agent_error: "turn-end",
    // A run with a prompt never reports the end of its session, so nothing may wait for this event.
    session_shutdown: "turn-end",
  },
  // An MCP tool is named `server__tool`.
  writers: /^(editor|apply_patch|run_commands|.+__.+)$/,
  shells: ["run_commands"],
  files: { editor: field("path"), apply_patch: patchIn("input") },
  failed: ({ tool_result, postToolUse }) =>
    [asObject(tool_result).output, postToolUse].some((each) => asObject(each).success === false),
  normalize(payload, env, userHome) {
    const name = asString(payload.hookName) ?? "";
    const session = asString(asObject(payload.sessionContext).rootSessionId ?? payload.taskId) ?? "";
    const isFileName = /^\w[\w.-]*$/.test(session);
    return {
      ...payload,
      ...callIn(payload),
      hook_event_name: asString(asObject(SCRIPTS)[name]) ?? name,
      session_id: session,
      cwd: asArray(payload.workspaceRoots)[0],
      agent_id: payload.parent_agent_id ? payload.agent_id : undefined,
      transcript_path: isFileName
        ? join(clineSessions(env, userHome), session, `${session}.messages.json`)
        : undefined,
    };
  },
  childKey: (session, child) => `${session}__${child}`,
  latestPrompt,
  writesLate: true,
  install: {
    form: "scripts",
    file: "hooks",
    names: Object.keys(SCRIPTS),
    afterChange: "Restart any Cline that is running.",
  },
};
