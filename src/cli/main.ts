/** The command's entry: parse, call, print, and turn what went wrong into a message and an exit code. */

import { builtInMasker } from "../api/built-in-masker.js";
import { ownPaths } from "../api/paths.js";
import type { Store } from "../api/store.js";
import { type ErrorCode, explained, messageOf, TurnlogError } from "../model/errors.js";
import { diagnosticLog, type Log } from "./diagnostics.js";
import { FILES } from "./flags/files.js";
import { nameOf, OPTIONS } from "./flags/table.js";
import { withHint } from "./hints.js";
import { Output, PipeClosed } from "./output.js";
import { type Parsed, parse } from "./parse.js";

declare const TURNLOG_VERSION: string;

const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  bad_usage: 2,
  bad_name: 2,
  running: 3,
  busy: 3,
  conflict: 3,
  needs_confirmation: 3,
};

async function execute(
  { command, operand = "", second = "", options }: Parsed,
  out: Output,
  log: Log,
): Promise<number> {
  if (options.version) out.result({ version: TURNLOG_VERSION }, `turnlog ${TURNLOG_VERSION}`);
  if (options.help) out.writeExact((await import("./help.js")).help(command, operand));
  if (!command || options.help || options.version) return 0;

  const { env } = process;
  let opened: Store | undefined;
  const store = async () => {
    opened ??= await (await import("../api/store.js")).openStore({
      env,
      exact: false,
      // Undo must work even when the agent has just broken a config file.
      badSettings: FILES.commands.includes(command) ? "warn" : "fail",
      mask: !options.raw,
      onProgress: (progress) => out.progress(progress),
      onWarning({ code, message, hint }) {
        log("warn", code, { message });
        out.note(`turnlog: warning: ${withHint({ message, hint })}`);
      },
    });
    if (!options.raw && (await opened.surroundings.redactPatterns()).length > 0)
      out.masker = await opened.masker();
    log("debug", "store", { home: opened.home, cwd: process.cwd(), version: TURNLOG_VERSION });
    return opened;
  };
  try {
    if (options.source !== undefined) (await import("./check-source.js")).checkSource(out, options.source);
    const { run } = await command.load();
    return (
      (await run({ command, operand, second, options, out, env, store, stdin: () => process.stdin })) ?? 0
    );
  } finally {
    out.endProgress();
    await opened?.close();
  }
}

/** Whether an agent is calling. It is settled before parsing, since a hook may not even refuse its flags. */
function isHookCall(argv: string[]): boolean {
  const flags = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  const at = flags.findIndex((word) => word === "--hook" || word.startsWith("--hook="));
  if (at < 0 || flags.includes("--help") || flags.includes("-h") || flags.includes("--run")) return false;
  // As in `--pattern --hook`.
  return !Object.entries(OPTIONS).some(
    ([name, option]) => "value" in option && flags[at - 1] === `--${name}`,
  );
}

async function main(argv: string[]): Promise<number> {
  if (isHookCall(argv)) {
    await (await import("./commands/hook.js")).hook(argv, process.env);
    return 0;
  }
  const out = new Output(process.env, builtInMasker());
  const logFile = ownPaths(process.env).diagnostics;
  let log = diagnosticLog(logFile, out, {});
  let command: string | undefined;
  try {
    const parsed = await parse(argv, out.terminal !== undefined);
    const { options } = parsed;
    command = parsed.command && nameOf(parsed.command);
    log = diagnosticLog(logFile, out, { level: options["log-level"], print: options["print-logs"] });
    out.json = options.json === true || options.format === "json";
    if (options.raw) out.masker = undefined;
    if (options.plain || out.json) out.colour = false;
    const exit = await execute(parsed, out, log);
    if (!options.help && (command === "--append" || command === "--run"))
      await (await import("./auto-push.js")).pushInBackground(process.env);
    log("info", "done", { command, exit, ms: Math.round(process.uptime() * 1000) });
    return exit;
  } catch (thrown) {
    if (thrown instanceof PipeClosed) return 0;
    const error = explained(thrown);
    if (error instanceof TurnlogError) {
      // Its message may quote a title or a query, which the log must not keep.
      log(error.cause ? "error" : "info", "failed", {
        command,
        code: error.code,
        cause: Object(error.cause).code,
      });
      out.note(`turnlog: ${withHint(error)}`);
      return EXIT_CODES[error.code] ?? 1;
    }
    log("error", "bug", { command, stack: Object(error).stack });
    out.note(
      `turnlog: ${messageOf(error)}\nThis is a bug in turnlog. Run it again with --print-logs for the details to report.`,
    );
    return 1;
  }
}

main(process.argv.slice(2)).then((exit) => {
  process.exitCode = exit;
});
