/**
 * Results to stdout, and everything else to stderr. Secrets are masked here, in whatever a command prints,
 * unless the command calls `writeExact`.
 */

import { fstatSync, statSync, writeSync } from "node:fs";
import type { Masker } from "../api/store.js";
import type { Env } from "../config/settings.js";
import { errno } from "../model/errors.js";
import { whenReady } from "../storage/files.js";
import { safe, safeJson } from "./safe-text.js";

/** Whoever was reading has stopped. It unwinds a command that only streams, which then ends quietly. */
export class PipeClosed extends Error {}

const STYLES = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
  mark: ["1;33", "22;39"],
};
export type Style = keyof typeof STYLES;

/** Node's own streams take several milliseconds to set up, so they are used only for a terminal. */
function terminalAt(fd: 1 | 2): NodeJS.WriteStream | undefined {
  const stats = fstatSync(fd);
  if (
    !stats.isCharacterDevice() ||
    (process.platform !== "win32" && stats.rdev === statSync("/dev/null").rdev)
  )
    return undefined;
  const stream = fd === 1 ? process.stdout : process.stderr;
  return stream.isTTY ? stream : undefined;
}

/** False if the pipe is closed. */
function writeAll(fd: number, data: string | Uint8Array): boolean {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let done = 0; done < bytes.length; ) {
    try {
      done += whenReady(() => writeSync(fd, bytes, done));
    } catch (error) {
      if (errno(error) === "EPIPE" || errno(error) === "ECONNRESET") return false;
      throw error;
    }
  }
  return true;
}

export class Output {
  json = false;
  colour: boolean;
  /** Whether the command is over once nobody reads. Any other finishes its work, and gives its exit code. */
  streaming = false;
  /** Undefined with `--raw`. */
  masker: Masker | undefined;
  readonly terminal = terminalAt(1);
  readonly #errorTerminal = terminalAt(2);
  readonly notesAtTerminal = this.#errorTerminal !== undefined;
  #progressAt = Date.now() + 400;
  #showingProgress = false;

  constructor(env: Env, masker: Masker | undefined) {
    this.masker = masker;
    this.colour = this.terminal !== undefined && !env.NO_COLOR && env.TERM !== "dumb";
  }

  /** For text or data that is about to be cut, or sent elsewhere than to stdout and stderr. */
  masked<T>(value: T): T {
    return this.masker ? this.masker.value(value) : value;
  }

  /** The caller has made stored text safe for a terminal. */
  write(text: string): void {
    this.writeExact(this.masked(text));
  }

  /** Writes without masking: only for output that is of no use unless it is exact. */
  writeExact(data: string | Uint8Array): void {
    this.endProgress();
    if (this.terminal) this.terminal.write(data);
    else if (!writeAll(1, data) && this.streaming) throw new PipeClosed();
  }

  line(text = ""): void {
    this.write(`${text}\n`);
  }

  value(value: unknown): void {
    this.writeExact(`${safeJson(this.masked(value))}\n`);
  }

  /** Prints `value` for `--json`, and else the sentence. */
  result(value: unknown, sentence: string): void {
    if (this.json) this.value(value);
    else this.line(safe(sentence));
  }

  paint(style: Style | undefined, text: string): string {
    return this.colour && style && text !== ""
      ? `\x1b[${STYLES[style][0]}m${text}\x1b[${STYLES[style][1]}m`
      : text;
  }

  note(message: string): void {
    this.endProgress();
    this.#toStderr(`${this.masked(safe(message))}\n`);
  }

  /** Shows a bar at a terminal, once a job has taken long enough to wonder about. */
  progress({ task, done, total }: { task: string; done: number; total: number }): void {
    if (!this.#errorTerminal || Date.now() < this.#progressAt) return;
    this.#progressAt = Date.now() + 100;
    const filled = Math.round((24 * done) / total);
    this.#toStderr(`\r\x1b[K${task} ${"█".repeat(filled)}${"░".repeat(24 - filled)} ${done}/${total}`);
    this.#showingProgress = true;
  }

  endProgress(): void {
    if (this.#showingProgress) this.#toStderr("\r\x1b[K");
    this.#showingProgress = false;
  }

  #toStderr(text: string): void {
    try {
      if (this.#errorTerminal) this.#errorTerminal.write(text);
      else writeAll(2, text);
    } catch (error) {
      // Nobody is left to tell, and the work is still worth finishing.
      if (errno(error) === undefined) throw error;
    }
  }
}
