/** How an agent starts turnlog: by absolute paths, since an agent's PATH is seldom the installer's. */
import { isAbsolute, resolve } from "node:path";
import type { HookedAgent } from "../../../agents/registry.js";
import type { Env } from "../../../config/settings.js";

export interface HookLaunch {
  node: string;
  script: string;
  /** What chose the store at installation. An agent started from a desktop or an editor would not have it. */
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
 * One word, for sh, bash, zsh and fish alike. Within quotes fish reads a backslash, and Gemini CLI fills
 * in `$NAME` before any shell sees it, so both go outside them.
 */
const quote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/['\\$]/g, "'\\$&'")}'`;

/** Only a prompt's hook may be heard, and it speaks only to answer the undo command. */
const call = (agent: HookedAgent, replies: boolean) =>
  `--hook ${agent} ${replies ? "--reply 2>/dev/null" : ">/dev/null 2>&1"}`;

/**
 * The hook itself never fails, so the second attempt is for a Node that an upgrade has since removed.
 * Should turnlog be gone too, the agent hears nothing: Gemini CLI would stop its tool at any complaint.
 */
export function shellCommand(
  { node, script, variables }: HookLaunch,
  agent: HookedAgent,
  replies: boolean,
): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
  const prefix = assignments.length > 0 ? ["env", ...assignments] : [];
  const attempts = [node, "node"].map((program) =>
    [...prefix, quote(program), quote(script), call(agent, replies)].join(" "),
  );
  return [...attempts, "true"].join(" || ");
}

/** One that `shellCommand` made, or the plain one that a person would write. A script that does more is theirs. */
export const isOurCommand = (command: string, agent: HookedAgent): boolean =>
  (command.includes("turnlog.js") &&
    [true, false].some((replies) => command.endsWith(` ${call(agent, replies)} || true`))) ||
  new RegExp(`^(?:npx (?:-y )?)?turnlog --hook ${agent}(?: --reply)?(?: \\|\\| true)?$`).test(command);
