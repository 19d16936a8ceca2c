/** Follows Cursor's documented hook contract. Cursor sends the same payloads to Claude Code's hooks. */
import { join } from "node:path";
import { asArray, asString, type Json, type JsonObject } from "../../model/json.js";
import { type HookContract, patchIn, undoArguments } from "../hook-contract.js";

/** On Windows, Cursor spells a folder as in a URI, `/c:/work`. Returns undefined for an empty path. */
const pathOf = (value: Json | undefined) => asString(value)?.replace(/^\/(?=[a-z]:)/i, "") || undefined;

const workspaceRoots = (payload: JsonObject) =>
  asArray(payload.workspace_roots).flatMap((root) => pathOf(root) ?? []);

const named = (input: JsonObject) => [pathOf(input.file_path ?? input.path)];

/** Returns Cursor's name for an event, which may have been installed under Claude Code's name. */
const eventName = (name: string) =>
  name === "UserPromptSubmit" ? "beforeSubmitPrompt" : name.replace(/^[A-Z]/, (first) => first.toLowerCase());

export const hooks: HookContract = {
  folder: (_, userHome) => join(userHome, ".cursor"),
  events: {
    beforeSubmitPrompt: "prompt",
    preToolUse: "before",
    postToolUse: "after",
    postToolUseFailure: "after",
    stop: "turn-end",
    sessionEnd: "session-end",
  },
  writers: /^(Write|StrReplace|Delete|ApplyPatch|EditNotebook|Shell|MCP:.*)$/,
  shells: ["Shell"],
  files: {
    Write: named,
    StrReplace: named,
    Delete: named,
    ApplyPatch: (input) => [...named(input), ...patchIn("patch")(input), ...patchIn("input")(input)],
  },
  normalize: (payload) => ({
    ...payload,
    hook_event_name: eventName(asString(payload.hook_event_name) ?? ""),
    session_id: payload.conversation_id ?? payload.session_id,
    turn_id: payload.generation_id,
    cwd: pathOf(payload.cwd) ?? workspaceRoots(payload)[0],
    transcript_path: pathOf(payload.transcript_path),
    tool_input: typeof payload.tool_input === "string" ? { patch: payload.tool_input } : payload.tool_input,
  }),
  momentOf(payload, usual) {
    // A window with no folder open has no workspace to watch.
    if (Array.isArray(payload.workspace_roots) && payload.cwd === undefined) return undefined;
    if (payload.failure_type === "permission_denied") return "dropped";
    return usual === "prompt" && undoArguments(asString(payload.prompt) ?? "") ? "command" : usual;
  },
  // Cursor's prompt hook can show text only by stopping the prompt.
  reply: ({ systemMessage }) => ({ continue: false, user_message: systemMessage }),
  failed: (payload) => payload.hook_event_name === "postToolUseFailure",
  workdirField: "working_directory",
  project: (payload) => workspaceRoots(payload)[0],
  otherFolders: (payload) => workspaceRoots(payload).slice(1),
  repeatsEvents: true,
  writesLate: true,
  install: {
    file: "hooks.json",
    flat: true,
    perSecond: 1,
    atExit: 10,
    afterChange: "Restart Cursor, if its Hooks settings do not list turnlog's hooks.",
  },
};
