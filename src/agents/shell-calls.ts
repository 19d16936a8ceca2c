/** Recognises a shell command in any agent's tool call, by the tool's name and the shape of its arguments. */
import { asArray, asObject, asString, tryParse } from "../model/json.js";
import { parsedInput, type ToolCallPart } from "../model/message.js";

const SHELL_TOOL = /bash|shell|exec|terminal|command|^run$/i;
/** Tools that type into, poll or stop a running command, and other servers' tools. */
const NOT_SHELL_TOOL = /^mcp_|stdin|status|output|kill|^(?:read|write|stop)_|slash/i;

export interface ShellCall {
  command: string;
  /** The folder to run in, if the call names one. */
  folder?: string;
}

export function shellCallOf(call: ToolCallPart): ShellCall | undefined {
  if (!SHELL_TOOL.test(call.name) || NOT_SHELL_TOOL.test(call.name)) return undefined;
  const given = parsedInput(call);
  const input = asObject(given);
  const value = input.command ?? input.cmd ?? input.CommandLine ?? asArray(input.commands)[0] ?? given;
  const words = asArray(value).map(String);
  // Codex gives a list of arguments, which is nearly always `bash -lc SCRIPT`.
  const command = asString(value) ?? (/^-l?c$/.test(words[1] ?? "") ? words[2] : words.join(" "));
  const folder = asString(input.workdir ?? input.cwd ?? input.Cwd ?? input.dir_path ?? input.directory);
  return command?.trim() ? { command, folder } : undefined;
}

/** Returns what a command printed, without the wrapping that Codex and Gemini CLI put around it. */
export function printedBy(result: string): string {
  const wrapped = result.startsWith('{"output":') && asString(asObject(tryParse(result)).output);
  return (wrapped || result)
    .replace(/^(?:Command|Directory|Chunk ID|Wall time|Original token count|Process Group PGID):.*$/gm, "")
    .replace(/^(?:Output|Stdout|Stderr): ?|<\/?(?:untrusted_context|output|returncode)>/gm, "");
}
