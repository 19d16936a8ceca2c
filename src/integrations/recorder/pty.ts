/** Runs a program in a pseudo-terminal, using the optional package `@lydell/node-pty`. */
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { Writable } from "node:stream";
import { errno, messageOf } from "../../model/errors.js";
import type { Launch, Program, Size } from "./program.js";

const PACKAGE = "@lydell/node-pty";
/** The most bytes to drain after a child exits. It is more than a kernel buffers for a terminal. */
const MOST_LEFT_BEHIND = 1024 * 1024;

/** The part of the pinned package's API that is used, declared here so that turnlog compiles without it. */
interface Pty {
  pid: number;
  fd: number;
  ptsName: string;
  setEncoding(encoding: "latin1"): void;
  resize(columns: number, rows: number): void;
  onData(listener: (data: string) => void): void;
  onExit(listener: (exit: { exitCode: number; signal?: number }) => void): void;
}
export type PtyPackage = { spawn(file: string, args: string[], options: object): Pty };

/** Returns the pty package, or a string that says why it is unavailable. */
export function loadPty(): PtyPackage | string {
  if (process.platform === "win32") return "turnlog has no terminals on Windows";
  try {
    return createRequire(import.meta.url)(PACKAGE);
  } catch (error) {
    return `the optional package ${PACKAGE} did not load (${messageOf(error).split("\n")[0]})`;
  }
}

/**
 * Returns a stream that writes to the terminal. The package's own `write` is not used, because it retries in
 * a busy loop while the terminal's buffer is full, which also keeps the output from being read.
 */
function inputOf({ fd }: Pty): Writable {
  return new Writable({
    write(bytes: Buffer, _encoding, done) {
      const attempt = (from: number) => {
        if (this.destroyed || from === bytes.length) return done();
        try {
          attempt(from + writeSync(fd, bytes, from));
        } catch (error) {
          if (errno(error) === "EAGAIN") setTimeout(attempt, 5, from);
          else done(error as Error);
        }
      };
      attempt(0);
    },
  });
}

export function startInTerminal(ptys: PtyPackage, launch: Launch, size: Size): Program {
  const { program, args, cwd, env, onOutput } = launch;
  const pty = ptys.spawn(program, args, { cwd, env: { ...env }, cols: size.columns, rows: size.rows });
  // latin1 passes the bytes through unchanged, while the terminal itself stays in UTF-8 mode.
  pty.setEncoding("latin1");
  pty.onData((data) => onOutput(Buffer.from(data, "latin1"), "terminal"));

  // The package can lose a program's final output: Node treats the hang-up as the end of the data, and
  // discards unread bytes soon after the exit. So hold the program's side open, and drain on SIGCHLD.
  const farSide = openSync(pty.ptsName, constants.O_RDWR | constants.O_NOCTTY);
  const drain = () => {
    try {
      for (let total = 0, count = 1; count > 0 && total < MOST_LEFT_BEHIND; total += count) {
        const bytes = Buffer.allocUnsafe(4096);
        count = readSync(pty.fd, bytes);
        onOutput(bytes.subarray(0, count), "terminal");
      }
    } catch (error) {
      // These codes mean that the terminal is empty, hung up, or was just closed by the package.
      if (!["EAGAIN", "EIO", "EBADF"].includes(errno(error) ?? "")) throw error;
    }
  };
  process.on("SIGCHLD", drain);
  // The program may have exited before the SIGCHLD listener was added.
  setImmediate(drain);

  const input = inputOf(pty);
  const ended = new Promise<Awaited<Program["ended"]>>((resolve) =>
    pty.onExit(({ exitCode, signal = 0 }) => {
      process.off("SIGCHLD", drain);
      input.destroy();
      closeSync(farSide);
      resolve({ code: exitCode, signal });
    }),
  );
  const resize = ({ columns, rows }: Size) => {
    if (!input.destroyed && columns > 0 && rows > 0) pty.resize(columns, rows);
  };
  return { pid: pty.pid, input, resize, ended };
}
