import { spawnSync } from "node:child_process";
import { RUN_OPTIONS, type Running, runProgram } from "../../integrations/recorder/run.js";
import { boolean, type Schema } from "../../model/options.js";
import { shellWord } from "../../model/text.js";
import { pushInBackground } from "../auto-push.js";
import { defineCommand, type Invocation } from "../command.js";

const RUN_FLAGS = {
  keepInput: boolean().flag(
    "--keep-input",
    "keep the program's input open for --attach after turnlog's own has ended",
  ),
};

const sizeOf = ({ columns, rows }: NodeJS.WriteStream) => ({ columns: columns || 80, rows: rows || 24 });

/** Connects this process's input, terminal size and signals to the program. Returns a disconnect function. */
function connect({ stdin, out, flags }: Invocation<Schema, typeof RUN_FLAGS>, running: Running): () => void {
  const input = stdin();
  const { terminal } = out;
  const resize = () => terminal && running.resize(sizeOf(terminal));
  // The program is in its own process group, which the terminal's signals do not reach, so relay them.
  // On Windows it shares the console, and gets Ctrl-C and Ctrl-Break itself.
  const interrupts =
    process.platform === "win32"
      ? { SIGINT() {}, SIGBREAK() {} }
      : { SIGINT: running.signal, SIGQUIT: running.signal };
  const handlers = Object.entries({
    ...interrupts,
    SIGTERM: running.stop,
    SIGHUP: running.stop,
  });
  for (const [signal, handler] of handlers) process.on(signal, handler);
  // A terminal that has gone away fails every read and write. The session must still be closed.
  for (const stream of [input, terminal]) stream?.on("error", () => running.stop("SIGHUP"));
  if (running.terminal) {
    input.setRawMode(true);
    // Node's raw mode still outputs LF as CR LF, which would misplace a full-screen program's text.
    spawnSync("stty", ["-onlcr"], { stdio: ["inherit", "ignore", "ignore"] });
    terminal?.on("resize", resize);
  }
  input.pipe(running.input, { end: !flags.keepInput });
  return () => {
    for (const [signal, handler] of handlers) process.off(signal, handler);
    terminal?.off("resize", resize);
    if (running.terminal) input.setRawMode(false);
    input.destroy();
  };
}

export const run = defineCommand({
  operand: "-- COMMAND…",
  about: "record a program's output, exit status and changes as a session",
  options: RUN_OPTIONS,
  flags: RUN_FLAGS,
  async run(invocation) {
    const { words: program, options, out, env, stdin } = invocation;
    let disconnect = () => {};
    out.streaming = !out.json;
    // Ignore a closed stderr, so that the program's stderr is still recorded.
    process.stderr.on("error", () => {});
    const ran = await runProgram(await invocation.store(), program, {
      ...options,
      terminal: out.terminal && stdin().isTTY && !out.json ? sizeOf(out.terminal) : undefined,
      onStart(running) {
        disconnect = connect(invocation, running);
      },
      // Live output is passed through unmasked. With --json it goes to stderr, leaving stdout for the result.
      onOutput: (bytes, stream) =>
        stream === "stderr" || out.json ? process.stderr.write(bytes) : out.writeExact(bytes),
    }).finally(() => disconnect());

    const { session, exitCode } = ran;
    if (options.dryRun) {
      const where = session.name === null ? "a new session" : `session ${session.name}`;
      out.result(
        { ...ran, dryRun: true },
        `Would run ${program.map(shellWord).join(" ")}, and record it in ${where}.`,
      );
    } else if (out.json) out.value(ran);
    else
      out.note(`Recorded as ${session.name ?? session.id}: ${session.status}, with exit status ${exitCode}.`);
    if (!options.dryRun) await pushInBackground(env);
    return exitCode;
  },
});
