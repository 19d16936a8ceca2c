/** Finds and signals a recorded program, which runs in a terminal or on pipes in its own process group. */

import { delimiter, resolve } from "node:path";
import type { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env } from "../../config/settings.js";
import { errno, TurnlogError } from "../../model/errors.js";
import { clip } from "../../model/text.js";
import { isExecutable } from "../../storage/files.js";

/** "terminal" is stdout and stderr combined, as a terminal delivers them. */
export type Stream = "stdout" | "stderr" | "terminal";

export interface Size {
  columns: number;
  rows: number;
}

export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  env: Env;
  onOutput(bytes: Uint8Array, stream: Stream): void;
}

export interface Program {
  pid: number;
  input: Writable;
  resize?(size: Size): void;
  /** Settles after the last output. `signal` is the number of the signal that ended the program, or 0. */
  ended: Promise<{ code: number; signal: number }>;
}

/** Throws if `file` cannot be run, so that a typo neither creates a session nor looks like a failed run. */
export function checkProgram(file: string, cwd: string, env: Env): void {
  // Windows tries extensions too, and reports a missing program when it is started.
  if (process.platform === "win32") return;
  const isPath = file.includes("/");
  const folders = isPath ? [""] : (env.PATH ?? "/usr/bin:/bin").split(delimiter);
  if (folders.some((folder) => isExecutable(resolve(cwd, folder, file)))) return;
  const advice = /\s/.test(file)
    ? "Pass the program and each argument separately or, for a line of shell, use: sh -c '…'"
    : `Check its spelling${isPath ? " and its permissions" : ""}.`;
  const flaw = isPath ? "is not a file that can be run" : "is not a program on the PATH";
  throw new TurnlogError("not_found", `"${clip(file, 200)}" ${flaw}. ${advice}`);
}

/** Signals the program's process group. Returns false if no process in it can be signalled. */
export function signalGroup({ pid }: Program, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(process.platform === "win32" ? pid : -pid, signal);
  } catch (error) {
    if (errno(error) === "ESRCH" || errno(error) === "EPERM") return false;
    throw error;
  }
}

/**
 * Signals the process group, then kills it if it is still there after `graceMs`. The group is polled
 * meanwhile, because once it is empty its id can be reused, and a late SIGKILL could hit another group.
 */
export async function stopGroup(program: Program, signal: NodeJS.Signals, graceMs: number): Promise<void> {
  const deadline = performance.now() + graceMs;
  signalGroup(program, signal);
  signalGroup(program, "SIGCONT");
  while (signalGroup(program, 0)) {
    if (performance.now() >= deadline) return void signalGroup(program, "SIGKILL");
    await sleep(10);
  }
}
