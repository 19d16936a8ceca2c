/** Long output at a terminal goes through the person's pager, as git's does. */
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import type { Env } from "../config/settings.js";
import { errno, TurnlogError } from "../model/errors.js";
import { countLines } from "../model/text.js";
import type { Output } from "./output.js";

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
export async function printPaged(out: Output, env: Env, text: AsyncGenerator<string>): Promise<void> {
  const { rows = 0, columns = 0 } = out.terminal ?? {};
  const command = env.TURNLOG_PAGER ?? env.PAGER;
  const mayPage = rows > 0 && columns > 0 && (env.TERM ?? "dumb") !== "dumb" && command !== "";
  let [head, height] = ["", 0];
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
