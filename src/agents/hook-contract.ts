/** What an agent calls its events and tools, and how hooks are installed in it. */
import type { Env } from "../config/settings.js";
import { asString, type JsonObject } from "../model/json.js";
import type { Folder } from "./discovery.js";

/**
 * - `command`: the user ran one of our commands, and the agent starts no turn for it.
 * - `shell`: a shell command is about to run outside any tool, and no event will report its end.
 * - `compacted`: the agent has compacted its history, and takes text to add to the summary.
 * - `dropped`: a call ended with no word on whether its tool ran.
 */
export type HookMoment =
  "prompt" | "command" | "before" | "shell" | "after" | "dropped" | "compacted" | "turn-end" | "session-end";

export interface HookContract {
  /** The folder of its settings. That it exists is how turnlog knows that the agent is here. */
  folder: Folder;
  events: Record<string, HookMoment>;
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
  /** For an agent whose payloads differ from Claude Code's: one in those terms. */
  normalize?(payload: JsonObject, env: Env, userHome: string): JsonObject;
  /** And the other way: what to print for a reply that is in Claude Code's terms. */
  reply?(reply: JsonObject): JsonObject;
  /** Whether an `after` event says that its tool failed. */
  failed?(payload: JsonObject): boolean;
  /** Whether a prompt is the agent's own, such as a task's notification. It starts no turn. */
  isOwnPrompt?(payload: JsonObject): boolean;
  /** The field of a command's input that holds the folder that it runs in. */
  workdirField?: string;
  /** The folder that the session was started in, where a payload's `cwd` moves about. */
  project?(payload: JsonObject, env: Env): string | undefined;
  /** What its reader derives a subagent's id from, if not from the agent's id for it alone. */
  childKey?(session: string, child: string): string;
  /** Where its transcripts are, if payloads do not say. */
  transcript?(env: Env, userHome: string): string;
  /** A turn can end before its transcript is on disk. The next event, or a sync, imports it. */
  writesLate?: boolean;
  install: SettingsInstall | ExtensionInstall;
  /** The file, within its folder, that makes `/turnlog-undo` a command in its menu. */
  undoCommand?: { file: string; text: string };
}

interface Install {
  /** Within the agent's folder. */
  file: string;
  /** What any change to the file asks of the user. */
  afterChange: string;
}

/** The hooks are entries in a JSON file that the user also edits. */
export interface SettingsInstall extends Install {
  /** How many of the agent's units of time make a second. */
  perSecond: number;
  /** The most that the agent will wait as it exits or is interrupted, in seconds. */
  atExit: number;
  /** The setting that turns all hooks off, and the value that does it. */
  off?: [path: string[], value: boolean];
}

/** The hooks are a JavaScript file of turnlog's own, which the agent loads. */
export interface ExtensionInstall extends Install {
  source: string;
}

/** `/turnlog-undo`, as a person types it into an agent. */
export const UNDO_COMMAND = "turnlog-undo";
export const UNDO_DESCRIPTION = "Take back the file changes of the last turn, keeping your own edits";

/** The words after the command, if a prompt is that command and nothing else. Quotes keep a path whole. */
export function undoArguments(prompt: string): string[] | undefined {
  const [whole, rest = ""] = /^\s*[/$]?turnlog-undo(?:[ \t]+(--[^\n]*))?\s*$/.exec(prompt) ?? [];
  if (whole === undefined) return undefined;
  return Array.from(
    rest.matchAll(/"([^"]*)"|'([^']*)'|\S+/g),
    ([word, double, single]) => double ?? single ?? word,
  );
}

/** In a command's file, it says that turnlog may replace or remove it. */
export const COMMAND_MARK = "# Written by turnlog --install-hooks, which overwrites any edits.";

/**
 * The files that an `apply_patch` script touches, both ends of a move included. The tool forgives white
 * space around a heading, so a line of context that looks like one counts too: watching a file too many
 * costs nothing.
 */
function pathsInPatch(patch: string): string[] {
  const headings = patch.matchAll(/^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):([^\n]+)/gm);
  return Array.from(headings, ([, path = ""]) => path.trim());
}

export const field = (name: string) => (input: JsonObject) => [asString(input[name])];
export const patchIn = (name: string) => (input: JsonObject) => pathsInPatch(asString(input[name]) ?? "");
