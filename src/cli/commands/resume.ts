import { spawnSync } from "node:child_process";
import { constants } from "node:os";
import { agentById } from "../../agents/registry.js";
import { boolean, type Schema } from "../../model/options.js";
import { plural } from "../../model/text.js";
import { RESUME_OPTIONS, type Resumed } from "../../operations/resume/resume.js";
import { defineCommand, type Invocation } from "../command.js";
import { safeLine } from "../safe-text.js";

const LAUNCH_FLAGS = {
  noLaunch: boolean().flag("--no-launch", "print the agent's command, and do not start it"),
};

function describe({ action, agent, path, summarized, dryRun }: Resumed): string {
  const name = agentById(agent)?.name;
  const done = {
    present: `${name} still has this session`,
    updated: `The session was continued elsewhere. ${dryRun ? "Would add" : "Added"} the newer messages to ${name}'s copy`,
    restored: `${dryRun ? "Would put" : "Put"} the session back for ${name}`,
    converted: `${dryRun ? "Would carry" : "Carried"} the session over to ${name}`,
  }[action];
  const cut = `\nIt is too long for that, so a handoff stands in for its first ${plural(summarized, "message")}.`;
  return `${done}: ${path}${summarized > 0 ? cut : ""}`;
}

/** Reports the resume, then runs the agent until it exits or, if it cannot or may not, prints its command. */
export async function launchAgent(
  { flags, out, env, stdin, store }: Invocation<Schema, typeof LAUNCH_FLAGS>,
  resumed: Resumed,
): Promise<number> {
  if (out.json) {
    out.value(resumed);
    return 0;
  }
  out.note(describe(resumed));
  const { launch, command, dryRun } = resumed;
  if (!launch || dryRun || flags.noLaunch || !out.terminal || !stdin().isTTY) {
    out.line(safeLine(command));
    return 0;
  }
  await (await store()).close();
  // Ignore Ctrl-C in this process, so that only the agent handles it.
  process.on("SIGINT", () => {});
  const { status, signal, error } = spawnSync(launch.program, launch.args, {
    cwd: launch.cwd,
    env: { ...env, PWD: launch.cwd },
    stdio: "inherit",
    windowsVerbatimArguments: launch.windowsVerbatimArguments,
  });
  if (error) throw error;
  return status ?? 128 + (signal ? constants.signals[signal] : 0);
}

export const resume = defineCommand({
  operand: "S",
  about: "resume a session, even one that its agent has lost, or in another agent",
  options: RESUME_OPTIONS,
  flags: LAUNCH_FLAGS,
  async run(invocation) {
    const { operand, options, store } = invocation;
    return launchAgent(invocation, await (await store()).resume(operand, options));
  },
});
