/** Records any program as a session: its output, how it ended, and a checkpoint of the files it changed. */

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, mkdtempSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { constants as system, tmpdir } from "node:os";
import { join } from "node:path";
import { type Readable, Transform, type Writable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { SESSION_OPTIONS } from "../../api/open-session.js";
import type { Session } from "../../api/session.js";
import type { Store } from "../../api/store.js";
import { errno, messageOf, TurnlogError, toTurnlogError, withTurnlogErrors } from "../../model/errors.js";
import { callback, checkOptions, count, Option, type OptionsOf, SESSION } from "../../model/options.js";
import type { EndStatus } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { shellWord } from "../../model/text.js";
import { removeTree } from "../../storage/files.js";
import { type Launch, type Program, prepareCommand, type Size, signalGroup, stopGroup } from "./program.js";
import { loadPty, startInTerminal } from "./pty.js";
import { Recording } from "./recording.js";
import { listen } from "./socket.js";

/** How long a program has to end by itself, once it is asked to. */
export const GRACE_MS = 5000;

/** A handle on the running program. */
export interface Running {
  sessionId: string;
  /** False if the program runs on pipes. */
  terminal: boolean;
  /** The program's input, recorded only if it is echoed. On pipes, ending the stream closes its stdin. */
  input: Writable;
  resize(size: Size): void;
  /** Sends a signal to the program's process group. On Windows, any signal ends the program. */
  signal(signal: NodeJS.Signals): void;
  /** Sends a signal (SIGTERM by default), then SIGKILL after a grace period. The session ends as `killed`. */
  stop(signal?: NodeJS.Signals): void;
}

const { ephemeral: _, ...OF_SESSION } = SESSION_OPTIONS;

const STREAMS = ["stdout", "stderr"] as const;
/** How long to keep reading after exit. A daemon left by the program may hold the pipes open for ever. */
const LINGER_MS = 1000;

/** Creates FIFOs, if mkfifo exists. Node's own "pipes" are sockets, on which `> /dev/stderr` fails. */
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
    removeTree(folder);
  }
}

async function startOnPipes(launch: Launch): Promise<Program> {
  const { program, args, cwd, env, windowsVerbatimArguments, onOutput } = launch;
  const pipes = realPipes();
  const child = spawn(program, args, {
    cwd,
    env,
    windowsVerbatimArguments,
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
    throw new TurnlogError("io", `"${program}" could not be started (${errno(cause)}). ${advice}`, { cause });
  });

  const ended = once(child, "exit").then(async ([code, signal]) => {
    // The extra event-loop turn reads any output still in the pipes, however late the timer fired.
    await Promise.race([drained, sleep(LINGER_MS, undefined, { ref: false }).then(() => nextTurn())]);
    for (const reader of readers) reader.destroy();
    return { code: code ?? 0, signal: signal ? system.signals[signal as NodeJS.Signals] : 0 };
  });
  return { pid: child.pid as number, child, input: child.stdin as Writable, ended };
}

export const RUN_OPTIONS = {
  session: SESSION.about("the session to resume or create; by default a new one"),
  ...OF_SESSION,
  /** Gives the program a terminal of this size, if the optional pty package is installed. */
  terminal: new Option<Size>({
    expected: "an object with whole numbers of columns and rows",
    accepts: (size) => [Object(size).columns, Object(size).rows].every(count(0).rules.accepts),
  }),
  graceMs: count(),
  /** Called once the program has started. Without this callback, the program's input is empty. */
  onStart: callback<(running: Running) => void>(),
  /** Receives the raw output as it arrives. If the callback throws, the program is stopped with SIGPIPE. */
  onOutput: callback<Launch["onOutput"]>(),
};
export type RunOptions = OptionsOf<typeof RUN_OPTIONS>;

export interface Ran {
  session: Summary;
  /** The exit code as a shell reports it: 128 plus the signal's number if a signal ended the program. */
  exitCode: number;
}

type Ending = { status: EndStatus; exitCode: number };

/** Converts line ends to carriage returns, which is what the Enter key sends to a terminal. */
const asKeys = () =>
  new Transform({
    transform: (bytes: Buffer, _encoding, done) =>
      done(null, Buffer.from(bytes.toString("latin1").replace(/\r?\n/g, "\r"), "latin1")),
  });

async function start(store: Store, launch: Launch, size: Size | undefined): Promise<Program> {
  const ptys = size && loadPty();
  if (size && typeof ptys === "object") return startInTerminal(ptys, launch, size);
  if (ptys) {
    const message = `The program runs on pipes, and will not see a terminal: ${ptys}.`;
    store.surroundings.warn({ code: "skipped", message });
  }
  return startOnPipes(launch);
}

/**
 * Runs the program to its end. Errors that occur meanwhile are added to `failures` instead of being thrown,
 * so that the program is never left running unsupervised.
 */
async function supervise(
  store: Store,
  session: Session,
  command: Omit<Launch, "onOutput">,
  options: RunOptions,
  failures: unknown[],
): Promise<Ending> {
  const { warn } = store.surroundings;
  let saving = true;
  let showing = true;
  let over = false;
  let stopping: Promise<void> | undefined;

  // If an append fails, as on a full disk, the program runs on. Recording stops for good, to avoid a gap.
  const recording = new Recording((messages) => {
    if (!saving) return;
    session.append(messages).catch((error) => {
      if (saving) warn({ code: "skipped", message: `Recording has stopped. ${messageOf(error)}` });
      saving = false;
      failures.push(error);
    });
  });
  const onOutput: Launch["onOutput"] = (bytes, stream) => {
    recording.add(bytes, stream);
    try {
      if (showing) options.onOutput?.(bytes, stream);
    } catch (error) {
      showing = false;
      failures.push(error);
      void started.then((program) => stop(program, "SIGPIPE"));
    }
  };
  const stop = (program: Program, signal: NodeJS.Signals = "SIGTERM") => {
    if (!over) stopping ??= stopGroup(program, signal, options.graceMs ?? GRACE_MS);
  };
  const forward = ({ input, resize }: Program, caller: Socket) => {
    if (!input.writable) return void caller.resume().end("closed");
    (resize ? caller.pipe(asKeys()) : caller).pipe(input, { end: false });
  };

  // Listen before starting, so that anyone who has seen the program's output can already connect.
  const hangUp = await listen((await store.writerOf(session.id)).socket, {
    input: (caller) => void started.then((program) => forward(program, caller)),
    stop: () => void started.then((program) => stop(program)),
  }).catch((error) => {
    const message = `Attached clients will not be able to send input (${messageOf(toTurnlogError(error))}).`;
    warn({ code: "skipped", message });
  });
  const started = start(store, { ...command, onOutput }, options.terminal);
  try {
    const program = await started;
    // Ignore write errors, since a program need not read its input. Any number of clients may pipe into it.
    const input = program.input.on("error", () => program.input.destroy()).setMaxListeners(0);
    const { onStart = () => input.end() } = options;
    try {
      onStart({
        sessionId: session.id,
        terminal: program.resize !== undefined,
        input,
        resize: (size) => program.resize?.(size),
        signal: (signal) => void (over || signalGroup(program, signal)),
        stop: (signal) => stop(program, signal),
      });
    } catch (error) {
      failures.push(error);
      stop(program);
    }
    const { code, signal } = await program.ended;
    over = true;
    await stopping;
    const status = stopping || signal ? "killed" : code === 0 ? "completed" : "failed";
    return { status, exitCode: signal ? 128 + signal : code };
  } finally {
    recording.end();
    hangUp?.();
  }
}

/** Runs and records a program. `command` is the program and its arguments, which no shell interprets. */
export function runProgram(store: Store, command: string[], options: RunOptions = {}): Promise<Ran> {
  return withTurnlogErrors(async () => {
    const isWord = (word: unknown) => typeof word === "string" && !word.includes("\0");
    const [file, ...args] = Array.isArray(command) && command.every(isWord) ? command : [];
    if (!file) throw new TurnlogError("bad_usage", "Give the program and its arguments, as a list of words.");
    checkOptions("runProgram", RUN_OPTIONS, options);
    const { parent, profile, title, metadata, settings, waitMs, dryRun } = options;
    const cwd = store.surroundings.path(options.workdir);
    const env = store.surroundings.env;
    const prepared = prepareCommand(file, args, cwd, env);

    const session = await store.session(options.session, {
      workdir: cwd,
      parent,
      profile,
      title,
      metadata,
      settings,
      waitMs,
      dryRun,
    });
    if (dryRun) {
      await session.close();
      return { session: session.summary(), exitCode: 0 };
    }
    const failures: unknown[] = [];
    let ending: Ending = { status: "failed", exitCode: 126 };
    try {
      await session.append({ role: "user", voice: "command", content: command.map(shellWord).join(" ") });
      const work = async () => {
        // `TURNLOG_RUN` tells any turnlog that the program starts that this run is checkpointing its files.
        const launch = { ...prepared, cwd, env: { ...env, TURNLOG_RUN: session.id } };
        ending = await supervise(store, session, launch, options, failures);
      };
      await session.workspace.capture(work, { tool: "run" });
    } finally {
      await session.close(ending);
    }
    if (failures.length > 0) throw failures[0];
    return { session: session.summary(), exitCode: ending.exitCode };
  });
}
