import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Env } from "../../config/settings.js";
import { errno, TurnlogError } from "../../model/errors.js";
import { boolean } from "../../model/options.js";
import { countLines } from "../../model/text.js";
import { LOG_OPTIONS } from "../../operations/events.js";
import type { LogRecord } from "../../sessions/log.js";
import { defineCommand } from "../command.js";
import type { Output } from "../output.js";
import { printRecordsAsJson, renderRecord } from "../print/records.js";

// Long output at a terminal goes through the person's pager, as git's does.

const NOT_FOUND = 127;

/** Nothing if no pager was named and `less` is not installed. */
async function start(command: string | undefined, env: Env): Promise<ChildProcess | undefined> {
  const { spawn } = await import("node:child_process");
  const pager = spawn(command ?? "less", {
    shell: command !== undefined,
    stdio: ["pipe", "inherit", "inherit"],
    env: { LESS: "FRX", LV: "-c", ...env },
  });
  try {
    await once(pager, "spawn");
    return pager;
  } catch (error) {
    if (errno(error) !== "ENOENT") throw error;
    return undefined;
  }
}

async function feed(pager: ChildProcess, text: AsyncIterable<string>): Promise<unknown> {
  const { pipeline } = await import("node:stream/promises");
  const closed = once(pager, "close");
  // Ctrl-C is the pager's to handle. Leaving before it does would leave the terminal to two programs.
  const ignore = () => {};
  process.on("SIGINT", ignore);
  try {
    if (pager.stdin) await pipeline(text, pager.stdin);
  } catch (error) {
    // The person has quit before the end.
    if (!["EPIPE", "ERR_STREAM_PREMATURE_CLOSE", "ERR_STREAM_DESTROYED"].includes(Object(error).code))
      throw error;
  } finally {
    await closed;
    process.off("SIGINT", ignore);
  }
  return pager.exitCode;
}

/** Prints `text`, through a pager if it is more than the terminal can show. */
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
  const pager = mayPage ? await start(command, env) : undefined;
  if (!pager) for await (const piece of all) out.writeExact(piece);
  else if ((await feed(pager, all)) === NOT_FOUND)
    throw new TurnlogError(
      "not_found",
      `The pager "${command}" was not found. Set PAGER, or pass --no-pager.`,
    );
}

/** The record that `--around` names is not folded, since a search may have found its text. */
async function* rendered(out: Output, records: AsyncIterable<LogRecord>, full = false, around = 0) {
  for await (const record of records) {
    const text = renderRecord(
      out,
      record,
      full || record.seq === around || record.amendedBy?.includes(around),
    );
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
    await printPaged(
      out,
      flags.noPager ? { TURNLOG_PAGER: "" } : env,
      rendered(out, records, flags.full, options.around),
    );
  },
});
