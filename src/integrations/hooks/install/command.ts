/** Builds the shell command of a hook. It prefers absolute paths, as an agent's PATH may not be ours. */
import { isAbsolute, resolve } from "node:path";
import type { HookedAgent } from "../../../agents/registry.js";
import type { Env } from "../../../config/settings.js";

export interface HookLaunch {
  node: string;
  script: string;
  /** The environment variables that select the store. An agent started from a desktop would lack them. */
  variables: Record<string, string>;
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
export function launchers({ node, script, variables }: HookLaunch): string[] {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
  const prefix = assignments.length > 0 ? ["env", ...assignments] : [];
  return [node, "node"].map((program) => [...prefix, quote(program), quote(script)].join(" "));
}

/**
 * Builds the command line, with two fallbacks. The hook itself never exits with an error, so they run only if
 * it cannot start. The first tries `node` from the PATH, in case an upgrade removed this Node. The second is
 * `true`, in case turnlog is gone, because Gemini CLI stops its tool if a hook fails.
 */
export function shellCommand(launch: HookLaunch, agent: HookedAgent, replies: boolean): string {
  const attempts = launchers(launch).map((launcher) => `${launcher} ${call(agent, replies)}`);
  const chain = [...attempts, "true"].join(" || ");
  // Cursor appends its payload as a here-document, which only the last command of a bare chain would read.
  return agent === "cursor" || agent === "claude-code" ? `/bin/sh -c ${quote(chain)}` : chain;
}

/** Whether `shellCommand` made this command, or it is a plain `turnlog --hook`. Others are the user's. */
export const isOurCommand = (command: string, agent: HookedAgent): boolean =>
  (command.includes("turnlog.js") &&
    [true, false].some((replies) =>
      command.replace(/'$/, "").endsWith(` ${call(agent, replies)} || true`),
    )) ||
  new RegExp(`^(?:npx (?:-y )?)?turnlog --hook ${agent}(?: --reply)?(?: \\|\\| true)?$`).test(command);
