/** Writes results to stdout, and notes and progress to stderr. Results and notes are masked by default. */

import { fstatSync, statSync, writeSync } from "node:fs";
import type { Masker } from "../api/store.js";
import type { Env } from "../config/settings.js";
import { errno } from "../model/errors.js";
import { whenReady } from "../storage/files.js";
import { safe, safeJson } from "./safe-text.js";

/** Thrown when stdout's reader has gone, to end a streaming command quietly. */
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

/** Returns the stream for `fd` if it is a terminal. It stats `fd` first, as a stream is slow to set up. */
function terminalAt(fd: 1 | 2): NodeJS.WriteStream | undefined {
  const stats = fstatSync(fd);
  if (!stats.isCharacterDevice()) return undefined;
  if (process.platform !== "win32" && stats.rdev === statSync("/dev/null").rdev) return undefined;
  const stream = fd === 1 ? process.stdout : process.stderr;
  return stream.isTTY ? stream : undefined;
}

/** Writes all of `data`. Returns false if the pipe is closed. */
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
  /** Whether a closed stdout ends the command. If false, the command still finishes its work. */
  streaming = false;
  /** Masks secrets in the output. Undefined with `--raw`. */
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

  /** Masks secrets in a value that will be truncated, or written elsewhere than to stdout or stderr. */
  masked<T>(value: T): T {
    return this.masker ? this.masker.value(value) : value;
  }

  /** Masks and prints `text`. The caller must first escape control characters in stored text, with `safe`. */
  write(text: string): void {
    this.writeExact(this.masked(text));
  }

  /** Writes without masking. Use only for output that must be exact, or that is already masked. */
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

  /** Prints `value` with `--json`, and otherwise `sentence`. */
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

  /** Shows a progress bar if stderr is a terminal, starting 400 ms into the command. */
  progress({ task, done, total }: { task: string; done: number; total: number }): void {
    if (!this.#errorTerminal || Date.now() < this.#progressAt) return;
    this.#progressAt = Date.now() + 100;
    const filled = Math.round((24 * done) / total);
    this.#toStderr(
      `\r\x1b[K${this.masked(safe(task))} ${"█".repeat(filled)}${"░".repeat(24 - filled)} ${done}/${total}`,
    );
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
      // A failed write to stderr cannot be reported anywhere, and should not stop the work.
      if (errno(error) === undefined) throw error;
    }
  }
}
