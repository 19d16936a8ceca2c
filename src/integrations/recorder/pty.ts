/** Running a program in a pseudo-terminal, through the optional package. */
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { Writable } from "node:stream";
import { errno, messageOf } from "../../model/errors.js";
import type { Launch, Program, Size } from "./program.js";

const PACKAGE = "@lydell/node-pty";
/** More than a kernel buffers for a terminal. */
const MOST_LEFT_BEHIND = 1024 * 1024;

/** The little that is used of the package, which need not be there to compile against. Its version is pinned. */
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

/** The package, or why there is none. */
export function loadPty(): PtyPackage | string {
  if (process.platform === "win32") return "turnlog has no terminals on Windows";
  try {
    return createRequire(import.meta.url)(PACKAGE);
  } catch (error) {
    return `the optional package ${PACKAGE} did not load (${messageOf(error).split("\n")[0]})`;
  }
}

/** The package's own writes spin while the terminal is full, and then nobody reads the output that would unblock it. */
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
  const { file, args, cwd, env, onOutput } = launch;
  const pty = ptys.spawn(file, args, { cwd, env: { ...env }, cols: size.columns, rows: size.rows });
  // The terminal stays in UTF-8 mode, and its bytes come through unchanged.
  pty.setEncoding("latin1");
  pty.onData((data) => onOutput(Buffer.from(data, "latin1"), "terminal"));

  // Left to itself, the package loses a program's last words: Node takes the hang-up for the end of the
  // data, and what is unread soon after the exit is thrown away. So the program's side is held open, and
  // the terminal is emptied as soon as a child ends.
  const farSide = openSync(pty.ptsName, constants.O_RDWR | constants.O_NOCTTY);
  const drain = () => {
    try {
      for (let total = 0, count = 1; count > 0 && total < MOST_LEFT_BEHIND; total += count) {
        const bytes = Buffer.allocUnsafe(4096);
        count = readSync(pty.fd, bytes);
        onOutput(bytes.subarray(0, count), "terminal");
      }
    } catch (error) {
      // Empty, hung up, or closed by the package a moment ago.
      if (!["EAGAIN", "EIO", "EBADF"].includes(errno(error) ?? "")) throw error;
    }
  };
  process.on("SIGCHLD", drain);
  // It may have ended already.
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
