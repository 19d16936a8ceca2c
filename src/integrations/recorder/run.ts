/** Recording any program as a session: its output, how it ended, and a checkpoint of what it changed. */
import type { Socket } from "node:net";
import { Transform, type Writable } from "node:stream";
import type { SessionOptions } from "../../api/open-session.js";
import type { Session } from "../../api/session.js";
import type { Store } from "../../api/store.js";
import { checkCount, explained, explaining, messageOf, TurnlogError } from "../../model/errors.js";
import type { EndStatus } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { shellWord } from "../../model/text.js";
import { startOnPipes } from "./pipes.js";
import { checkProgram, type Launch, type Program, type Size, signalGroup, stopGroup } from "./program.js";
import { loadPty, startInTerminal } from "./pty.js";
import { Recording } from "./recording.js";
import { listen } from "./socket.js";

/** How long a program has to end by itself, once it is asked to. */
export const GRACE_MS = 5000;

/** The program while it runs. */
export interface Running {
  sessionId: string;
  /** False if it is on pipes. */
  terminal: boolean;
  /** What is written here is never recorded. On pipes, ending it ends the program's input. */
  input: Writable;
  resize(size: Size): void;
  /** Passes a signal to the program and all that it started. */
  signal(signal: NodeJS.Signals): void;
  /** The same, with SIGKILL to follow. The session ends as `killed`. */
  stop(signal?: NodeJS.Signals): void;
}

export interface RunOptions extends Omit<SessionOptions, "ephemeral"> {
  /** The session to resume or create. By default a new one, with no name. */
  session?: string;
  /** Gives the program a terminal of this size, if the optional package is there. */
  terminal?: Size;
  graceMs?: number;
  /** Checks the program and the session, and starts nothing. */
  dryRun?: boolean;
  /** Without it, the program's input is empty. */
  onStart?(running: Running): void;
  /** Hears the output exactly as it comes. If it throws, the program is stopped as by a closed pipe. */
  onOutput?: Launch["onOutput"];
}

export interface Ran {
  session: Summary;
  /** As a shell gives it: for a signal, 128 and its number. */
  exitCode: number;
}

type Ending = { status: EndStatus; exitCode: number };

/** At a terminal, the Enter key is a carriage return. */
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

/** Runs the program to its end. What goes wrong meanwhile is put in `failures`, and does not leave it unattended. */
async function supervise(
  store: Store,
  session: Session,
  command: Omit<Launch, "onOutput">,
  options: RunOptions,
  failures: unknown[],
): Promise<Ending> {
  const { warn } = store.surroundings;
  let [saving, showing, over] = [true, true, false];
  let stopping: Promise<void> | undefined;

  // A full disk is no reason to take the program from its user. The record stops, so that it has no hole.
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

  // Listening comes first, so that whoever has seen the program's output can reach it.
  const hangUp = await listen((await store.writerOf(session.id)).socket, {
    input: (caller) => void started.then((program) => forward(program, caller)),
    stop: () => void started.then((program) => stop(program)),
  }).catch((error) => {
    const message = `Whoever attaches will not be able to send input (${messageOf(explained(error))}).`;
    warn({ code: "skipped", message });
  });
  const started = start(store, { ...command, onOutput }, options.terminal);
  try {
    const program = await started;
    // A program need not read its input. Any number of callers may send some.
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

/** `command` is the program and its arguments. No shell reads them. */
export function runProgram(store: Store, command: string[], options: RunOptions = {}): Promise<Ran> {
  return explaining(async () => {
    const isWord = (word: unknown) => typeof word === "string" && !word.includes("\0");
    const [file, ...args] = Array.isArray(command) && command.every(isWord) ? command : [];
    if (!file) throw new TurnlogError("bad_usage", "Give the program and its arguments, as a list of words.");
    checkCount("graceMs", options.graceMs, 0);
    const { parent, profile, title, dryRun } = options;
    const [cwd, env] = [store.surroundings.path(options.workdir), store.surroundings.env];
    checkProgram(file, cwd, env);

    const session = await store.session(options.session, { workdir: cwd, parent, profile, title, dryRun });
    if (dryRun) {
      await session.close();
      return { session: session.summary(), exitCode: 0 };
    }
    const failures: unknown[] = [];
    let ending: Ending = { status: "failed", exitCode: 126 };
    try {
      await session.append({ role: "user", voice: "command", content: command.map(shellWord).join(" ") });
      const work = async () => {
        ending = await supervise(store, session, { file, args, cwd, env }, options, failures);
      };
      await session.workspace.capture(work, { tool: "run" });
    } finally {
      await session.close(ending);
    }
    if (failures.length > 0) throw failures[0];
    return { session: session.summary(), exitCode: ending.exitCode };
  });
}
