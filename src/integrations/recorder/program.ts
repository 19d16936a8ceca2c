/** Finds and signals a recorded program, which runs in a terminal or on pipes in its own process group. */

import { type ChildProcess, spawnSync } from "node:child_process";
import { basename, resolve } from "node:path";
import type { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env } from "../../config/settings.js";
import { errno, TurnlogError } from "../../model/errors.js";
import { clip } from "../../model/text.js";
import {
  findIn,
  findProgram,
  pathFolders,
  type Spawnable,
  spawnable,
  windowsProgram,
} from "../../workspaces/programs.js";

const IS_WINDOWS = process.platform === "win32";

/** "terminal" is stdout and stderr combined, as a terminal delivers them. */
export type Stream = "stdout" | "stderr" | "terminal";

export interface Size {
  columns: number;
  rows: number;
}

export interface Launch extends Spawnable {
  cwd: string;
  env: Env;
  onOutput(bytes: Uint8Array, stream: Stream): void;
}

export interface Program {
  pid: number;
  /** Set for a program that runs on pipes. */
  child?: ChildProcess;
  input: Writable;
  resize?(size: Size): void;
  /** Settles after the last output. `signal` is the number of the signal that ended the program, or 0. */
  ended: Promise<{ code: number; signal: number }>;
}

/**
 * Says how to start a command. Throws if `file` cannot be run, so that a typo neither creates a session nor
 * looks like a failed run.
 */
export function prepareCommand(file: string, args: string[], cwd: string, env: Env): Spawnable {
  const isPath = basename(file) !== file;
  const folders = isPath
    ? [cwd]
    : pathFolders({ PATH: "/usr/bin:/bin", ...env }).map((folder) => resolve(cwd, folder));
  // On Windows, an empty entry in the PATH is common, and does not mean the working folder.
  const path = IS_WINDOWS && !isPath ? findProgram(file, env) : findIn(folders, file);
  // Elsewhere the program keeps the name that it was given, which it may read as `argv[0]`.
  if (path) return spawnable(IS_WINDOWS ? path : file, args, env);
  const shell = IS_WINDOWS ? "powershell -Command" : "sh -c";
  const advice = /\s/.test(file)
    ? `Pass the program and each argument separately or, for a line of shell, use: ${shell} '…'`
    : `Check its spelling${isPath ? " and its permissions" : ""}.`;
  const flaw = isPath ? "is not a file that can be run" : "is not a program on the PATH";
  throw new TurnlogError("not_found", `"${clip(file, 200)}" ${flaw}. ${advice}`);
}

/** Ends a program and its descendants at once, as Windows has neither signals nor process groups. */
function endTree(child: ChildProcess): void {
  // Once the program has exited, its pid may be another's.
  if (child.exitCode !== null || child.signalCode !== null) return;
  const args = ["/pid", String(child.pid), "/t", "/f"];
  spawnSync(windowsProgram("System32\\taskkill.exe"), args, { stdio: "ignore", windowsHide: true });
  // If taskkill could not run, at least the program itself ends.
  child.kill();
}

/** Signals the program's process group. Returns false if no process in it is left to signal. */
export function signalGroup({ pid, child }: Program, signal: NodeJS.Signals | 0): boolean {
  if (IS_WINDOWS && child) {
    endTree(child);
    return false;
  }
  try {
    return process.kill(-pid, signal);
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
  if (!signalGroup(program, signal)) return;
  signalGroup(program, "SIGCONT");
  while (signalGroup(program, 0)) {
    if (performance.now() >= deadline) return void signalGroup(program, "SIGKILL");
    await sleep(10);
  }
}
