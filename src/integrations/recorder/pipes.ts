/** Running a program on pipes. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { constants as system, tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { errno, TurnlogError } from "../../model/errors.js";
import type { Launch, Program } from "./program.js";

const STREAMS = ["stdout", "stderr"] as const;
/** A daemon that the program left behind may hold the pipes open for ever. */
const LINGER_MS = 1000;

/** Node's own "pipes" are sockets, on which a script's `> /dev/stderr` fails. They serve where there is no mkfifo. */
function realPipes(): { reader: Readable; writer: number }[] | undefined {
  const folder = mkdtempSync(join(tmpdir(), "turnlog-"));
  try {
    const paths = STREAMS.map((stream) => join(folder, stream));
    if (process.platform === "win32" || spawnSync("mkfifo", paths).status !== 0) return undefined;
    return paths.map((path) => {
      const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      return { reader: new Socket({ fd, writable: false }), writer: openSync(path, constants.O_WRONLY) };
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function startOnPipes({ file, args, cwd, env, onOutput }: Launch): Promise<Program> {
  const pipes = realPipes();
  const child = spawn(file, args, {
    cwd,
    env,
    detached: process.platform !== "win32",
    stdio: ["pipe", pipes?.[0]?.writer ?? "pipe", pipes?.[1]?.writer ?? "pipe"],
  });
  for (const { writer } of pipes ?? []) closeSync(writer);
  const readers = STREAMS.map((stream, index) =>
    ((pipes?.[index]?.reader ?? child[stream]) as Readable).on("data", (bytes) => onOutput(bytes, stream)),
  );
  const drained = Promise.all(readers.map((reader) => once(reader, "close")));
  await once(child, "spawn").catch((cause) => {
    const advice = "If it is a script, check the program that its #! line names, and its line ends.";
    throw new TurnlogError("io", `"${file}" could not be started (${errno(cause)}). ${advice}`, { cause });
  });

  const ended = once(child, "exit").then(async ([code, signal]) => {
    // The further turn reads what the program itself left in the pipes, however late the timer was.
    await Promise.race([drained, sleep(LINGER_MS, undefined, { ref: false }).then(() => nextTurn())]);
    for (const reader of readers) reader.destroy();
    return { code: code ?? 0, signal: signal ? system.signals[signal as NodeJS.Signals] : 0 };
  });
  return { pid: child.pid as number, input: child.stdin as Writable, ended };
}
