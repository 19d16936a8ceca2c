/** The command's entry: parse, call, print, and turn what went wrong into a message and an exit code. */

import { builtInMasker } from "../api/built-in-masker.js";
import { ownPaths } from "../api/paths.js";
import type { Store } from "../api/store.js";
import { type ErrorCode, explained, messageOf, TurnlogError } from "../model/errors.js";
import { describeFailure, takeUnsaidFailures } from "../storage/failures.js";
import type { StoreOptions } from "../workspaces/environment.js";
import { diagnosticLog, type Log } from "./diagnostics.js";
import { FILES } from "./flags/files.js";
import { nameOf, OPTIONS } from "./flags/table.js";
import type { Command } from "./flags/types.js";
import { withHint } from "./hints.js";
import { Output, PipeClosed } from "./output.js";
import { type Parsed, parse, type Values } from "./parse.js";

declare const TURNLOG_VERSION: string;

const EXIT_CODES: Partial<Record<ErrorCode, number>> = {
  bad_usage: 2,
  bad_name: 2,
  running: 3,
  busy: 3,
  conflict: 3,
  needs_confirmation: 3,
};

/** What a broken config file does to a command. By default a project's file stops only work on its own sessions. */
function badSettingsFor(command: Command, options: Values): StoreOptions["badSettings"] {
  // Undo must work even when the agent has just broken a config file.
  if (FILES.commands.includes(command)) return "warn";
  const listsThisProject = command.flag === "list-sessions" && !options["all-projects"] && !options.project;
  return listsThisProject || command.flag === "debug" ? "fail" : undefined;
}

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
      badSettings: badSettingsFor(command, options),
      mask: !options.raw,
      async askPassphrase(request) {
        if (!process.stdin.isTTY || options.auto) return "";
        out.endProgress();
        return (await import("./confirm.js")).askPassphrase(process.stdin, request);
      },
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

/** Nobody reads what these print on stderr, so they leave a failure for the next command to say. */
const RUN_BY_PROGRAMS: (string | undefined)[] = ["--mcp", "--append", "--completions"];

/** Says what has failed in the background since a person last heard. */
function sayFailures(out: Output, options: Values): void {
  const how = { atTerminal: out.notesAtTerminal, peek: options["dry-run"] };
  for (const failure of takeUnsaidFailures(ownPaths(process.env), how)) {
    const advice = failure.source === "push" ? "To try again: turnlog --push" : "For more: turnlog --doctor";
    out.note(`turnlog: warning: ${describeFailure(failure)}\n${advice}`);
  }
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
    const work = () => execute(parsed, out, log);
    if (!options.auto && !RUN_BY_PROGRAMS.includes(command)) sayFailures(out, options);
    const isAutomaticPush = command === "--push" && options.auto && !options["dry-run"];
    const exit = await (isAutomaticPush
      ? (await import("./auto-push.js")).watchingPush(process.env, work)
      : work());
    if (!options.help && !options["dry-run"] && (command === "--append" || command === "--run"))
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
