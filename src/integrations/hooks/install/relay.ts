/**
 * The start of every extension or plugin that turnlog installs. It only passes events on to `--hook`, in the payload that
 * the other agents send. A throw would stop the agent's tool, and a native module may not load in its
 * runtime, so turnlog stays in a process of its own.
 */

import type { HookedAgent } from "../../../agents/registry.js";
import type { Launch } from "./command.js";

/** The start of a file that turnlog may replace or remove. */
export const MARK = "// Written by turnlog --install-hooks";

export function relay(
  { node, script, variables }: Launch,
  agent: HookedAgent,
  writers: RegExp,
  timeoutMs: number,
): string {
  return `${MARK} ${agent}, which overwrites any edits.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

const NODE = ${JSON.stringify(node)};
const ARGS = ${JSON.stringify([script, "--hook", agent, "--reply"])};
const VARIABLES = ${JSON.stringify(variables)};
const WRITERS = ${writers};

// It never rejects: the agent goes on whatever becomes of turnlog, which logs its own failures.
// It gives turnlog's reply, which only the undo command has.
function tell(describe) {
  return new Promise((done) => {
    const payload = describe();
    if (payload.tool_name !== undefined && !WRITERS.test(payload.tool_name)) return done();
    const text = JSON.stringify(payload);
    const child = spawn(existsSync(NODE) ? NODE : "node", ARGS, {
      env: { ...process.env, ...VARIABLES },
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
      // opencode 2 stops its whole process group as a run ends, which is when the session is being imported.
      detached: payload.hook_event_name === "session.idle" && process.platform !== "win32",
    });
    const timer = setTimeout(() => child.kill("SIGKILL"), ${timeoutMs});
    let reply = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (reply += chunk));
    const end = () => (clearTimeout(timer), done(reply));
    child.on("error", end).on("close", end);
    child.stdin.on("error", () => {}).end(text);
  })
    .then((reply) => (reply ? JSON.parse(reply) : undefined))
    .catch(() => {});
}
`;
}
