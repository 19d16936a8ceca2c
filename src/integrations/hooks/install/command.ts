/** Builds the command of a hook. It prefers absolute paths, as an agent's PATH may not be ours. */
import { isAbsolute, resolve } from "node:path";
import type { SettingsInstall } from "../../../agents/hook-contract.js";
import type { HookedAgent } from "../../../agents/registry.js";
import type { Env } from "../../../config/settings.js";
import { TurnlogError } from "../../../model/errors.js";
import { powerShellString } from "../../../model/text.js";
import { cmdWord } from "../../../workspaces/programs.js";

export interface HookLaunch {
  node: string;
  script: string;
  /** The environment variables that select the store. An agent started from a desktop would lack them. */
  variables: Record<string, string>;
  /** Whether the hooks are to carry recall. Otherwise they are spared the events and the output that it needs. */
  recall?: boolean;
}

export function storeVariables(env: Env, home: string | undefined): HookLaunch["variables"] {
  const chosen = home || env.TURNLOG_HOME;
  if (chosen) return { TURNLOG_HOME: resolve(chosen) };
  return Object.fromEntries(
    ["XDG_DATA_HOME", "XDG_CONFIG_HOME"].flatMap((name) => {
      const value = env[name];
      return value && isAbsolute(value) ? [[name, value]] : [];
    }),
  );
}

/**
 * Quotes one word for sh, bash, zsh and fish. Backslashes and `$` are escaped outside the quotes, because
 * fish interprets a backslash within quotes, and Gemini CLI expands `$NAME` before any shell sees it.
 */
const quote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/['\\$]/g, "'\\$&'")}'`;

/** Returns the hook's arguments and redirections. Stdout is discarded unless the hook `replies`. */
const call = (agent: HookedAgent, replies: boolean) =>
  `--hook ${agent} ${replies ? "--reply 2>/dev/null" : ">/dev/null 2>&1"}`;

/** Returns two ways to start turnlog from a shell: with this Node, and with the one on the PATH. */
function launchers({ node, script, variables }: HookLaunch): string[] {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
  const prefix = assignments.length > 0 ? ["env", ...assignments] : [];
  return [node, "node"].map((program) => [...prefix, quote(program), quote(script)].join(" "));
}

/**
 * Builds the command line, with two fallbacks. The hook itself never exits with an error, so they run only if
 * it cannot start. The first tries `node` from the PATH, in case an upgrade removed this Node. The second is
 * `true`, in case turnlog is gone, because Gemini CLI stops its tool if a hook fails.
 */
function posixCommand(launch: HookLaunch, agent: HookedAgent, replies: boolean): string {
  const attempts = launchers(launch).map((launcher) => `${launcher} ${call(agent, replies)}`);
  const chain = [...attempts, "true"].join(" || ");
  // Cursor appends its payload as a here-document, which only the last command of a bare chain would read.
  return agent === "cursor" || agent === "claude-code" ? `/bin/sh -c ${quote(chain)}` : chain;
}

/** Returns Node's arguments on Windows, where a hook cannot set variables, and the XDG folders do not count. */
function windowsArguments({ script, variables }: HookLaunch, agent: HookedAgent, replies: boolean): string[] {
  const home = variables.TURNLOG_HOME;
  return [script, ...(home ? ["--home", home] : []), "--hook", agent, ...(replies ? ["--reply"] : [])];
}

/** Quotes one word for PowerShell. A `$` is parted from the name after it, or Gemini CLI would expand it. */
function quoteForPowerShell(word: string): string {
  if (/^[a-z-]+$/.test(word)) return word;
  const pieces = word.split(/(?<=\$)/).map(powerShellString);
  return pieces.length > 1 ? `(${pieces.join(" + ")})` : powerShellString(word);
}

const POWERSHELL_END = "2>$null; exit 0";

/**
 * Builds the command line for PowerShell 5.1 and later, with the same fallbacks as `posixCommand`. The line
 * starts with the call itself, because Cursor puts a pipe before it.
 */
function powerShellCommand(launch: HookLaunch, agent: HookedAgent, replies: boolean): string {
  const node = quoteForPowerShell(launch.node);
  const args = windowsArguments(launch, agent, replies).map(quoteForPowerShell).join(" ");
  return `& $(if (Test-Path -LiteralPath ${node}) { ${node} } else { 'node' }) ${args} ${POWERSHELL_END}`;
}

const CMD_END = "2>nul || exit 0";

/** Builds the command line for cmd.exe, with no second Node: by name, cmd.exe would look in the project. */
export function cmdCommand(launch: HookLaunch, agent: HookedAgent, replies: boolean): string {
  const words = [launch.node, ...windowsArguments(launch, agent, replies)];
  const expanded = words.find((word) => word.includes("%"));
  if (expanded !== undefined)
    throw new TurnlogError(
      "bad_usage",
      `These hooks run in cmd.exe, which may take the % in ${expanded} for a variable. Use a path without one.`,
    );
  return `${words.map(cmdWord).join(" ")} ${CMD_END}`;
}

/** Builds a CommonJS script that is the hook itself, on Windows. It does nothing if turnlog is gone. */
export const nodeScript = (launch: HookLaunch, agent: HookedAgent): string =>
  `process.argv.splice(1, Infinity, ...${JSON.stringify(windowsArguments(launch, agent, false))});
if (require("node:fs").existsSync(process.argv[1])) require(process.argv[1]);`;

/**
 * Quotes a path so that Git Bash and PowerShell read it alike. Inside double quotes both expand `$` and
 * backticks, and inside single quotes each has its own way to escape one.
 */
function quoteForEither(path: string): string {
  const word = path.replaceAll("\\", "/");
  if (!/['\u2018-\u201b]/.test(word)) return `'${word}'`;
  if (!/[$`\u201c-\u201e]/.test(word)) return `"${word}"`;
  throw new TurnlogError(
    "bad_usage",
    `The status line cannot name ${path} in a way that both Git Bash and PowerShell read. Install the hooks without it.`,
  );
}

/**
 * Builds the command of Claude Code's status line. On Windows it runs in Git Bash if that is installed, and
 * else in PowerShell, which cannot start a quoted path. So Node is taken from the PATH there.
 */
export function statusLineCommand(launch: HookLaunch): string {
  if (process.platform !== "win32")
    return launchers(launch)
      .map((launcher) => `${launcher} --statusline`)
      .join(" || ");
  const home = launch.variables.TURNLOG_HOME;
  return `node ${quoteForEither(launch.script)}${home ? ` --home ${quoteForEither(home)}` : ""} --statusline`;
}

/** Builds the command line for the shell in which agents run hooks: on Windows, that is PowerShell. */
export const shellCommand = process.platform === "win32" ? powerShellCommand : posixCommand;

/** Returns the fields of a settings entry that say what to run, in the form that the agent needs here. */
export function commandFields(
  launch: HookLaunch,
  agent: HookedAgent,
  replies: boolean,
  onWindows: SettingsInstall["onWindows"],
): { command: string; args?: string[]; shell?: "powershell" } {
  const form = process.platform === "win32" ? onWindows : undefined;
  if (form === "args") return { command: launch.node, args: windowsArguments(launch, agent, replies) };
  const command = shellCommand(launch, agent, replies);
  return form === "shell" ? { command, shell: "powershell" } : { command };
}

/**
 * Whether this module made the command, for any platform, or it is a plain `turnlog --hook`. Others are the
 * user's. `args` are those of an entry that needs no shell.
 */
export function isOurCommand(command: string, agent: HookedAgent, args?: unknown): boolean {
  if (Array.isArray(args))
    return String(args[0]).endsWith("turnlog.js") && args[args.indexOf("--hook") + 1] === agent;
  const endings = [true, false].flatMap((replies) => [
    ` ${call(agent, replies)} || true`,
    ...[POWERSHELL_END, CMD_END].map((end) => ` --hook ${agent}${replies ? " --reply" : ""} ${end}`),
  ]);
  return (
    (command.includes("turnlog.js") &&
      endings.some((ending) => command.replace(/'$/, "").endsWith(ending))) ||
    new RegExp(`^(?:npx (?:-y )?)?turnlog --hook ${agent}(?: --reply)?(?: \\|\\| true)?$`).test(command)
  );
}
