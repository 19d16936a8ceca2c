/** Describes an agent's hook events and tools, and how turnlog installs hooks in the agent. */
import type { Env } from "../config/settings.js";
import { asString, type Json, type JsonObject } from "../model/json.js";
import type { Folder } from "./discovery.js";

/**
 * The meaning of an agent's hook event. `before` and `after` surround a tool call.
 * - `command`: the user ran a turnlog command, for which the agent starts no turn.
 * - `shell`: a shell command is about to run outside any tool, and no event will report its end.
 * - `compacted`: the agent has compacted its history, and accepts text to add to the summary.
 * - `dropped`: a call ended without reporting whether its tool ran.
 */
export type HookMoment =
  "prompt" | "command" | "before" | "shell" | "after" | "dropped" | "compacted" | "turn-end" | "session-end";

export interface HookContract {
  /** The agent's settings folder. turnlog treats the agent as installed if this folder exists. */
  folder: Folder;
  events: Record<string, HookMoment>;
  /**
   * Matches the names of the tools that may write files.
   * A tool that waits for a person or a subagent must not match. turnlog scans the workspace around a
   * matching tool, and would record the edits that a person made during the wait as the tool's.
   * Agents often add such waiting tools, so the pattern should list the tools that do write. That needs the
   * agent's MCP tools, which may write too, to have recognisable names. If they do not, the pattern instead
   * matches every tool except those known not to write.
   */
  writers: RegExp;
  /**
   * By tool name, extracts the target paths from a call's input. Other writing tools need a workspace scan.
   */
  files: Record<string, (input: JsonObject, userHome: string) => (string | undefined)[]>;
  /** The tools that run their input's `command` in a POSIX shell, and do nothing else. */
  shells: string[];
  /** The tools that, given a relative path that does not exist, search the workspace for a match. */
  searching?: string[];
  /** The tools that, given any path that does not exist, may open a file with a similar name. */
  respelling?: string[];
  /** Converts the agent's payload to Claude Code's format, if the two differ. */
  normalize?(payload: JsonObject, env: Env, userHome: string): JsonObject;
  /** Returns the id of another agent, if that agent ran this agent's hook with a payload of its own. */
  sentBy?(payload: JsonObject): string | undefined;
  /** Set if an event can arrive twice, because the agent runs another agent's hooks besides its own. */
  repeatsEvents?: true;
  /** Returns an event's meaning, where the payload can change it from `usual`. Undefined ignores the event. */
  momentOf?(payload: JsonObject, usual: HookMoment): HookMoment | undefined;
  /** Converts a hook reply from Claude Code's format to the agent's. */
  reply?(reply: JsonObject): JsonObject;
  /** Whether an `after` event reports that its tool failed. */
  failed?(payload: JsonObject): boolean;
  /** Whether the agent generated a prompt itself, such as a task notification. No turn starts for it. */
  isOwnPrompt?(payload: JsonObject): boolean;
  /** The field of a shell tool's input that has the command's working directory. */
  workdirField?: string;
  /** Returns the folder where the session started, for agents whose payload `cwd` changes. */
  project?(payload: JsonObject, env: Env): string | undefined;
  /** Returns the folders that the session has open besides its project. */
  otherFolders?(payload: JsonObject): string[];
  /** Returns the key from which the reader derives a subagent's session id. Defaults to `child`, its id. */
  childKey?(session: string, child: string): string;
  /** Returns the transcript's path, for agents whose payloads omit it. */
  transcript?(env: Env, userHome: string): string;
  /** For an agent that reports no prompts: reads the current turn's prompt from the transcript at `path`. */
  latestPrompt?(path: string): { id: string; text: string } | undefined;
  /** Set if a turn can end before its transcript is on disk. The next event or sync then imports it. */
  writesLate?: boolean;
  /** Set if the agent gives its model the text that a hook adds to a prompt or to a tool's result. */
  recall?: {
    /** Extracts what a command printed from the payload of an `after` event. */
    output(payload: JsonObject): (Json | undefined)[];
    /** Set if the event that reports a compaction also reports a session's start. */
    atStart?: true;
    /** Set if no payload says whether a command failed. */
    hasNoStatus?: true;
  };
  install: SettingsInstall | ExtensionInstall | TomlInstall | ScriptsInstall;
  /** The file, relative to `folder`, that adds `/turnlog-undo` to the agent's command menu. */
  undoCommand?: { file: string; text: string };
}

interface Install {
  /** The file to install into, relative to the agent's settings folder. */
  file: string;
  /** Tells the user what to do after the file changes, such as restarting the agent. */
  afterChange: string;
  /** Set if the agent rejects its settings, or complains, when they name an event that it does not know. */
  versions?: EventVersions;
}

/** Which versions of an agent know which events. */
export interface EventVersions {
  /** The agent's program, which prints its version when given `--version`. */
  program: string;
  /** The field of a transcript's lines that has the version that wrote them. */
  transcriptField: string;
  /** The first version that knows each event. An event that is not listed is always installed. */
  since: Record<string, string>;
  /** The version to install for if the agent's cannot be found. */
  assumed: string;
}

/** Installs the hooks as entries in a JSON file that the user also edits. */
export interface SettingsInstall extends Install {
  /** Set if the file has `"version": 1`, and lists each event's handlers directly rather than in groups. */
  flat?: true;
  /** The agent's timeout units per second: 1 for seconds, 1000 for milliseconds. */
  perSecond: number;
  /** The longest that the agent waits for a hook when it exits or is interrupted, in seconds. */
  atExit: number;
  /** The path and value of the agent's setting that disables all hooks. */
  off?: [path: string[], value: boolean];
  /**
   * For an agent that does not always run hooks in PowerShell on Windows, the field of an entry that keeps
   * another shell out: `args` starts the command directly, and `shell` names PowerShell.
   */
  onWindows?: "args" | "shell";
}

/** Installs the hooks as a JavaScript file that turnlog owns and the agent loads. */
export interface ExtensionInstall extends Install {
  source: string;
}

/** Installs the hooks as `[[hooks]]` tables in a TOML file that the user also edits. */
export interface TomlInstall extends Install {
  form: "toml";
}

/** Installs a script for each event, beside the user's own. `file` is the scripts' folder. */
export interface ScriptsInstall extends Install {
  form: "scripts";
  /** The scripts' names, without an extension. */
  names: string[];
}

/** The slash command that a person types into an agent to undo a turn. */
export const UNDO_COMMAND = "turnlog-undo";
export const UNDO_DESCRIPTION = "Take back the file changes of the last turn, keeping your own edits";

/** Returns the arguments if the whole prompt is the undo command. A quoted argument may contain spaces. */
export function undoArguments(prompt: string): string[] | undefined {
  const [whole, rest = ""] = /^\s*[/$]?turnlog-undo(?:[ \t]+(--[^\n]*))?\s*$/.exec(prompt) ?? [];
  if (whole === undefined) return undefined;
  return Array.from(
    rest.matchAll(/"([^"]*)"|'([^']*)'|\S+/g),
    ([word, double, single]) => double ?? single ?? word,
  );
}

/** Marks an installed command file as turnlog's, and so as safe to replace or remove. */
export const COMMAND_MARK = "# Written by turnlog --install-hooks, which overwrites any edits.";

/**
 * Returns the files that an `apply_patch` script touches, including both ends of a move. The tool allows
 * white space around a heading, so a context line may match too. Watching an extra file is harmless.
 */
function pathsInPatch(patch: string): string[] {
  const headings = patch.matchAll(/^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):([^\n]+)/gm);
  return Array.from(headings, ([, path = ""]) => path.trim());
}

export const field = (name: string) => (input: JsonObject) => [asString(input[name])];
export const patchIn = (name: string) => (input: JsonObject) => pathsInPatch(asString(input[name]) ?? "");
