/** Controls the terminal for the browser, and restores it on exit, on suspension and on fatal signals. */
import { emitKeypressEvents, type Interface, type Key } from "node:readline";
import type { Resumed } from "../../operations/resume/resume.js";
import { cut } from "../print/width.js";
import type { ScreenSize } from "./view.js";

/** Switches to the alternate screen, hides the cursor, turns wrapping off and bracketed paste on. */
const ENTER_SCREEN = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE_SCREEN = "\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
const FATAL_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
/** How long to wait after an Escape byte, in case it is the start of a sequence such as an arrow key. */
const ESCAPE_MS = 50;

/** Thrown when the user quits, to unwind every open view. */
export class Quit extends Error {}

/** Thrown when the user quits in order to resume a session in an agent. */
export class Resume extends Quit {
  readonly resumed: Resumed;

  constructor(resumed: Resumed) {
    super();
    this.resumed = resumed;
  }
}

export interface Press {
  /** The typed character, or a key's name such as `up`, `return` or `ctrl-d`. */
  name: string;
  pasted: boolean;
  key: Key;
}

function nameOf({ name, ctrl, meta, sequence = "" }: Key): string {
  if (/^[^\p{Cc}]+$/u.test(sequence)) return sequence;
  if (name === "enter") return "return";
  return ctrl ? `ctrl-${name}` : meta && name !== "escape" ? `alt-${name}` : (name ?? "");
}

export class Screen {
  readonly #input: NodeJS.ReadStream;
  readonly #output: NodeJS.WriteStream;
  readonly #listeners: [NodeJS.EventEmitter, string, Parameters<NodeJS.EventEmitter["on"]>[1]][];
  readonly #presses: Press[] = [];
  #wake = () => {};
  #drawn: string[] = [];
  #taken = false;
  #pasting = false;
  #quit = false;

  constructor(input: NodeJS.ReadStream, output: NodeJS.WriteStream, redraw: () => void) {
    this.#input = input;
    this.#output = output;
    const afresh = () => {
      this.#drawn = [];
      redraw();
    };
    const die = (signal: NodeJS.Signals) => {
      this.close();
      process.kill(process.pid, signal);
    };
    const resume = () => {
      this.#take();
      afresh();
    };
    emitKeypressEvents(input, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
    this.#listeners = [
      [input, "keypress", (_text: string, key: Key) => this.#onKey(key)],
      [input, "end", () => this.#leave()],
      [output, "resize", afresh],
      [process, "exit", () => this.#restore()],
      [process, "SIGCONT", resume],
    ];
    for (const signal of FATAL_SIGNALS) this.#listeners.push([process, signal, die]);
    for (const [emitter, event, listener] of this.#listeners) emitter.on(event, listener);
    // `close` does not remove these listeners, because its own writes fail if the terminal is gone.
    for (const stream of [input, output]) stream.on("error", () => this.#leave());
    this.#take();
  }

  get size(): ScreenSize {
    return { width: this.#output.columns || 80, height: this.#output.rows || 24 };
  }

  /** Whether more keys are waiting, so that drawing now would be wasted. */
  get hasPendingKeys(): boolean {
    return this.#presses.length > 0;
  }

  async next(): Promise<Press> {
    for (;;) {
      if (this.#quit) throw new Quit();
      const press = this.#presses.shift();
      if (press) return press;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** Writes the rows that have changed. If `cursor` is given, shows the cursor at that last-row column. */
  draw(rows: string[], cursor?: number): void {
    if (!this.#taken) return;
    const { width, height } = this.size;
    const frame = Array.from({ length: height }, (_, index) => rows[index] ?? "");
    const changes = frame.map((row, index) =>
      row === this.#drawn[index] ? "" : `\x1b[${index + 1}H\x1b[2K${cut(row, width)}\x1b[0m`,
    );
    this.#drawn = frame;
    const caret = cursor === undefined ? "" : `\x1b[${height};${cursor + 1}H\x1b[?25h`;
    this.#output.write(`\x1b[?25l${changes.join("")}${caret}`);
  }

  close(): void {
    for (const [emitter, event, listener] of this.#listeners) emitter.off(event, listener);
    this.#restore();
    this.#input.pause();
  }

  #onKey(key: Key): void {
    const name = nameOf(key);
    if (name === "paste-start" || name === "paste-end") this.#pasting = name === "paste-start";
    else if (name === "ctrl-c") this.#leave();
    else if (name === "ctrl-z" && process.platform !== "win32") this.#suspend();
    else this.#presses.push({ name, pasted: this.#pasting, key });
    this.#wake();
  }

  #suspend(): void {
    this.#restore();
    process.kill(0, "SIGTSTP");
    // With no shell to return to, the signal is ignored and no SIGCONT will come.
    process.emit("SIGCONT");
  }

  #leave(): void {
    this.#quit = true;
    this.#wake();
  }

  #take(): void {
    if (this.#taken) return;
    this.#taken = true;
    this.#input.setRawMode(true);
    this.#output.write(ENTER_SCREEN);
  }

  #restore(): void {
    if (!this.#taken) return;
    this.#taken = false;
    this.#output.write(LEAVE_SCREEN);
    this.#input.setRawMode(false);
  }
}
