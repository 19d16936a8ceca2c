/** What each agent calls its events and tools, and where it keeps its settings. */
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  claudeFolder,
  codexFolder,
  geminiFolder,
  opencodeData,
  opencodeSettings,
  piFolder,
} from "../../config/agent-folders.js";
import type { Env } from "../../config/settings.js";
import { asObject, asString, type JsonObject } from "../../model/json.js";
import type { AGENTS } from "../../model/records.js";
import { pathsInPatch } from "./patch-paths.js";

export type Agent = (typeof AGENTS)[number];

/**
 * - `command`: the user ran one of our commands, and the agent starts no turn for it.
 * - `shell`: a shell command is about to run outside any tool, and no event will report its end.
 * - `dropped`: a call ended with no word on whether its tool ran.
 */
export type Moment =
  "prompt" | "command" | "before" | "shell" | "after" | "dropped" | "turn-end" | "session-end";

export interface Contract {
  title: string;
  /** The folder of its settings. That it exists is how turnlog knows that the agent is here. */
  folder(env: Env, userHome: string): string;
  events: Record<string, Moment>;
  /**
   * The tools that may write. A scan takes in whatever a person edits meanwhile, so a tool that waits for
   * one, or for a subagent, must not match. An agent that marks its MCP tools adds such tools of its own
   * often, and gets a list of what to watch; the others get a list of what not to.
   */
  writers: RegExp;
  /** The tools that name their files. Any other writer is scanned around. */
  files: Record<string, (input: JsonObject, userHome: string) => (string | undefined)[]>;
  /** The tools that search the workspace for a relative path that does not exist. */
  searching?: string[];
  /** Whether an `after` event says that its tool failed. */
  failed?(payload: JsonObject): boolean;
  /** Whether a prompt is the agent's own, such as a task's notification. It starts no turn. */
  isOwnPrompt?(payload: JsonObject): boolean;
  /** The field of a command's input that holds the folder that it runs in. */
  workdirField?: string;
  /** The folder that the session was started in, where a payload's `cwd` moves about. */
  project?(payload: JsonObject, env: Env): string | undefined;
  /** What its importer derives a subagent's id from, if not from the agent's id for it alone. */
  childKey?(session: string, child: string): string;
  /** Where its transcripts are, if payloads do not say. */
  transcript?(env: Env, userHome: string): string;
}

const field = (name: string) => (input: JsonObject) => [asString(input[name])];
const patchIn = (name: string) => (input: JsonObject) => pathsInPatch(asString(input[name]) ?? "");

/** pi tidies a path before it opens it. */
function piPath(input: JsonObject, userHome: string) {
  const path = asString(input.path)
    ?.replace(/^@/, "")
    .replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ")
    .replace(/^~(?=\/)/, () => userHome);
  return [path?.startsWith("file:///") ? fileURLToPath(path) : path];
}

/** Gemini CLI may strip a leading `@`, so both spellings are watched. */
function geminiPath(input: JsonObject) {
  const path = asString(input.file_path);
  return path?.startsWith("@") ? [path, path.replace(/^@[\\/]*/, "")] : [path];
}

export const CONTRACTS: Record<Agent, Contract> = {
  "claude-code": {
    title: "Claude Code",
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
      SessionEnd: "session-end",
    },
    writers: /^(Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|Monitor|mcp__.*)$/,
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
  },

  codex: {
    title: "Codex",
    folder: codexFolder,
    events: {
      UserPromptSubmit: "prompt",
      PreToolUse: "before",
      PostToolUse: "after",
      Interrupt: "turn-end",
      SubagentStop: "turn-end",
      Stop: "turn-end",
      SessionEnd: "session-end",
    },
    writers: /^(apply_patch|Bash|mcp__.*)$/,
    files: { apply_patch: patchIn("command") },
    project: (payload) => asString(payload.workspace_cwd),
  },

  gemini: {
    title: "Gemini CLI",
    folder: geminiFolder,
    events: {
      BeforeAgent: "prompt",
      BeforeTool: "before",
      AfterTool: "after",
      AfterAgent: "turn-end",
      SessionEnd: "session-end",
    },
    writers: /^(write_file|replace|run_shell_command|mcp_.*|discovered_tool_.*)$/,
    files: { write_file: geminiPath, replace: geminiPath },
    searching: ["replace"],
    failed: (payload) => Boolean(asObject(payload.tool_response).error),
    workdirField: "dir_path",
  },

  pi: {
    title: "pi",
    folder: piFolder,
    events: {
      before_agent_start: "prompt",
      command: "command",
      tool_call: "before",
      tool_result: "after",
      agent_end: "turn-end",
      session_shutdown: "session-end",
    },
    writers: /^(?!(read|grep|find|ls|question|questionnaire|ask_user)$)/,
    files: { write: piPath, edit: piPath },
    failed: (payload) => payload.is_error === true,
  },

  opencode: {
    title: "opencode",
    folder: opencodeSettings,
    events: {
      "chat.message": "prompt",
      "tool.execute.before": "before",
      "tool.execute.after": "after",
      "tool.error": "dropped",
      "session.idle": "turn-end",
    },
    writers:
      /^(?!(read|glob|grep|list|lsp|skill|task|batch|question|invalid|webfetch|(web|code)search|todo(read|write)|plan_(enter|exit))$)/,
    files: {
      write: field("filePath"),
      edit: field("filePath"),
      multiedit: field("filePath"),
      patch: patchIn("patchText"),
      apply_patch: patchIn("patchText"),
    },
    workdirField: "workdir",
    transcript: (env, userHome) => resolve(opencodeData(env, userHome), env.OPENCODE_DB || "opencode.db"),
  },
};
