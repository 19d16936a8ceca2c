/** Runs the user's `compaction.command` as a summariser. The prompt goes to stdin, never to the shell. */
import { exec } from "node:child_process";
import { gist } from "../model/text.js";
import type { Environment } from "../workspaces/environment.js";

const TIMEOUT_MINUTES = 10;

export function runSummarizer(
  command: string,
  prompt: string,
  { cwd, env }: Environment,
  signal: AbortSignal,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = {
      cwd,
      env,
      signal,
      windowsHide: true,
      timeout: TIMEOUT_MINUTES * 60_000,
      maxBuffer: 16 * 1024 * 1024,
    };
    const child = exec(command, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const ending =
        typeof error.code === "number"
          ? `exited with ${error.code}`
          : `was stopped (${error.code ?? error.signal})`;
      reject(new Error([`compaction.command ${ending}`, gist(stderr, 300)].filter(Boolean).join(": ")));
    });
    // Ignore write errors: a command need not read all its input, and its exit code reports any failure.
    child.stdin?.on("error", () => {}).end(prompt);
  });
}
