import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Env } from "../../config/settings.js";
import { TurnlogError } from "../../model/errors.js";
import { boolean } from "../../model/options.js";
import { countLines } from "../../model/text.js";
import { LOG_OPTIONS } from "../../operations/events.js";
import type { LogRecord } from "../../sessions/log.js";
import { findProgram } from "../../workspaces/programs.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { printRecordsAsJson, renderRecord } from "../print/records.js";

/** The shell's exit code for a command that does not exist. */
const NOT_FOUND = 127;

/** Starts the pager. Returns undefined if no pager was named and `less` is not installed. */
async function startPager(command: string | undefined, env: Env): Promise<ChildProcess | undefined> {
  const { spawn } = await import("node:child_process");
  const program = command ?? findProgram("less", env);
  if (program === undefined) return undefined;
  const pager = spawn(program, {
    shell: command !== undefined,
    stdio: ["pipe", "inherit", "inherit"],
    env: { LESS: "FRX", LV: "-c", ...env },
  });
  await once(pager, "spawn");
  return pager;
}

async function feed(pager: ChildProcess, text: AsyncIterable<string>): Promise<unknown> {
  const { pipeline } = await import("node:stream/promises");
  const closed = once(pager, "close");
  // Leave Ctrl-C to the pager. If turnlog exited first, the shell and the pager would share the terminal.
  const ignore = () => {};
  process.on("SIGINT", ignore);
  try {
    if (pager.stdin) await pipeline(text, pager.stdin);
  } catch (error) {
    // These codes mean that the user quit the pager before the end of the text.
    if (!["EPIPE", "EOF", "ERR_STREAM_PREMATURE_CLOSE", "ERR_STREAM_DESTROYED"].includes(Object(error).code))
      throw error;
  } finally {
    await closed;
    process.off("SIGINT", ignore);
  }
  return pager.exitCode;
}

/** Prints `text`, through the user's pager if it is too long for the terminal, as git does. */
async function printPaged(out: Output, env: Env, text: AsyncGenerator<string>): Promise<void> {
  const { rows = 0, columns = 0 } = out.terminal ?? {};
  const command = env.TURNLOG_PAGER ?? env.PAGER;
  const mayPage = rows > 0 && columns > 0 && (env.TERM ?? "dumb") !== "dumb" && command !== "";
  let head = "";
  let height = 0;
  while (mayPage && height < rows) {
    const { done, value } = await text.next();
    if (done) return out.write(head);
    head += value;
    height += Math.max(countLines(value), value.length / columns);
  }
  const all = (async function* () {
    yield out.masked(head);
    for await (const piece of text) yield out.masked(piece);
  })();
  const pager = mayPage ? await startPager(command, env) : undefined;
  if (!pager) for await (const piece of all) out.writeExact(piece);
  else if ((await feed(pager, all)) === NOT_FOUND)
    throw new TurnlogError(
      "not_found",
      `The pager "${command}" was not found. Set PAGER, or pass --no-pager.`,
    );
}

/** Renders each record. The record whose `seq` is `around` is shown in full: it may hold a search match. */
async function* rendered(out: Output, records: AsyncIterable<LogRecord>, full = false, around = 0) {
  for await (const record of records) {
    const unfold = full || record.seq === around || record.amendedBy?.includes(around);
    const text = renderRecord(out, record, unfold);
    if (text) yield `${text}\n`;
  }
}

export const sessionLog = defineCommand({
  operand: "S",
  about: "show the conversation",
  options: LOG_OPTIONS,
  flags: {
    full: boolean().flag("--full", "unfold the text that the agent injected"),
    noPager: boolean().flag("--no-pager", "print it all, even at a terminal"),
  },
  async run({ operand, options, flags, out, env, store }) {
    const records = (await store()).log(operand, options);
    out.streaming = true;
    if (out.json) return printRecordsAsJson(out, "messages", records);
    const text = rendered(out, records, flags.full, options.around);
    await printPaged(out, flags.noPager ? { TURNLOG_PAGER: "" } : env, text);
  },
});
