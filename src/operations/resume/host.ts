/** Access to an agent's files and program. turnlog writes the files atomically, and overwrites none. */

import { spawnSync } from "node:child_process";
import { existsSync, linkSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Agent } from "../../agents/agent.js";
import type { AgentHost } from "../../agents/writer.js";
import { errno, TurnlogError } from "../../model/errors.js";
import { gist } from "../../model/text.js";
import {
  flushFolder,
  ifPresent,
  makeFolder,
  removeFile,
  temporaryIn,
  writeAtomically,
} from "../../storage/files.js";
import type { Environment } from "../../workspaces/environment.js";
import { findProgram, spawnable } from "../../workspaces/programs.js";

const RUN_MS = 120_000;

const programOf = (agent: Agent): string => agent.resume?.split(" ")[0] ?? agent.id;

/** Moves a file, or deletes it and returns false if `to` exists. Uses a link, as a rename would overwrite. */
function move(from: string, to: string): boolean {
  makeFolder(dirname(to), true);
  try {
    linkSync(from, to);
  } catch (error) {
    if (errno(error) === "EEXIST") return false;
    throw error;
  } finally {
    removeFile(from);
  }
  flushFolder(dirname(to));
  return true;
}

function create(path: string, pieces: Iterable<string>): boolean {
  if (existsSync(path)) return false;
  const whole = temporaryIn(dirname(path));
  const write = (fd: number) => {
    for (const piece of pieces) writeFileSync(fd, piece);
  };
  writeAtomically(whole, write, { flush: true });
  return move(whole, path);
}

export async function withHost<T>(
  environment: Environment,
  agent: Agent,
  workdir: string,
  work: (host: AgentHost, program: string | undefined) => Promise<T>,
): Promise<T> {
  const { env, home, places } = environment;
  const program = findProgram(programOf(agent), env);
  const scratched: string[] = [];
  const host: AgentHost = {
    env,
    userHome: places.userHome,
    now: home.now(),
    exists: existsSync,
    read: (path) => ifPresent(() => readFileSync(path, "utf8")),
    create,
    move,
    scratch(text) {
      const path = `${temporaryIn(home.paths.staging)}.json`;
      writeAtomically(path, text, { flush: false });
      scratched.push(path);
      return path;
    },
    isInstalled: program !== undefined,
    run(...args) {
      if (!program)
        throw new TurnlogError(
          "not_found",
          `${notInstalled(agent)} It must import the session itself, so nothing was written.`,
        );
      const started = spawnable(program, args, env);
      const options = {
        cwd: workdir,
        env: { ...env, PWD: workdir },
        encoding: "utf8",
        timeout: RUN_MS,
        input: "",
        windowsHide: true,
        windowsVerbatimArguments: started.windowsVerbatimArguments,
      } as const;
      const { status, stdout, stderr, error } = spawnSync(started.program, started.args, options);
      if (status === 0) return stdout;
      const reason = gist(error?.message ?? stderr + stdout, 400);
      throw new TurnlogError("io", `"${programOf(agent)} ${args[0]}" failed: ${reason}`);
    },
  };
  try {
    return await work(host, program);
  } finally {
    for (const path of scratched) removeFile(path);
  }
}

export const notInstalled = (agent: Agent): string =>
  `${agent.name} is not installed: there is no "${programOf(agent)}" on the PATH.`;
