/**
 * Converts a program's terminal output to the plain text that a person saw. Escape sequences are removed,
 * since a word with a colour code inside it can be neither found by a search nor masked as a secret.
 */
import { boundary } from "../../model/text.js";

const CSI = String.raw`\x1b\[[0-?]*[ -/]*`;
const STRING = String.raw`\x1b[\]PX^_][^\x07\x1b\n]*`;
const ESCAPE = String.raw`\x1b[ -/]*`;
const CONTROLS = String.raw`\x00-\x08\x0a-\x1f\x7f`;
const TOKEN = new RegExp(
  String.raw`([^${CONTROLS}]+)|${CSI}[@-~]|${STRING}(?:\x07|\x1b\\)|${ESCAPE}[0-~]|[${CONTROLS}]`,
  "g",
);
const CUT_SHORT = new RegExp(String.raw`(?:${CSI}|${STRING}\x1b?|${ESCAPE})$`);

/** A longer unterminated escape sequence is treated as text, so that a stray escape hides no output. */
const LONGEST_SEQUENCE = 4096;
/** An upper bound on the rows or columns of a screen. */
const SCREEN = 300;

export class PlainText {
  readonly #decoder = new TextDecoder();
  /** The start of an escape sequence whose end has not been read yet. */
  #held = "";
  #finished = "";
  #line = "";
  /** True once `take` has returned the start of this line, which can then no longer be overwritten. */
  #begun = false;
  /** True if the cursor has moved back to the start of the line. */
  #returned = false;
  /** How far backspaces have moved the cursor. They erase nothing until something is printed there. */
  #back = 0;
  /** How many lines the cursor has moved up. While it is up, a line found in `#recent` is a redraw. */
  #above = 0;
  readonly #recent: string[] = [];

  /** The length of the line that has not ended yet. */
  get unfinished(): number {
    return this.#line.length;
  }

  /** Consumes output, and returns the lines that it completes. */
  read(bytes: Uint8Array): string {
    const text = this.#held + this.#decoder.decode(bytes, { stream: true });
    this.#held = CUT_SHORT.exec(text.slice(-LONGEST_SEQUENCE))?.[0] ?? "";
    for (const [token, printed] of text.slice(0, text.length - this.#held.length).matchAll(TOKEN)) {
      if (printed) this.#print(printed);
      else this.#obey(token);
    }
    const finished = this.#finished;
    this.#finished = "";
    return finished;
  }

  /** Removes and returns the unfinished line. With `wholeWords`, a possibly incomplete last word stays. */
  take({ wholeWords = false } = {}): string {
    const end = (wholeWords && this.#line.lastIndexOf(" ") + 1) || this.#line.length;
    const taken = this.#line.slice(0, end);
    this.#line = this.#line.slice(end);
    this.#begun ||= taken !== "";
    return taken;
  }

  #print(text: string): void {
    if (this.#returned) {
      this.#line = "";
      if (this.#begun) this.#endLine();
      this.#returned = false;
    }
    if (this.#back > 0)
      this.#line = this.#line.slice(0, boundary(this.#line, this.#line.length - this.#back));
    this.#line += text;
    this.#back = 0;
  }

  #obey(token: string): void {
    if (token === "\n") this.#endLine();
    else if (token === "\r") this.#returned = true;
    else if (token === "\b") this.#back++;
    else if (token[1] === "[") this.#move(token.slice(-1), Number.parseInt(token.slice(2), 10) || 1);
  }

  /** Turns a cursor movement into spaces or a line end, since programs use movements to separate words. */
  #move(command: string, count: number): void {
    if (command === "G" && count === 1) this.#returned = true;
    else if (command === "G" || command === "C") {
      this.#line += " ".repeat(command === "C" ? Math.min(count, SCREEN) : 1);
      this.#returned = false;
    } else if ("ABEFHdf".includes(command) && (this.#line !== "" || this.#begun)) this.#endLine();
    if (command === "A" || command === "F") this.#above = Math.min(this.#above + count, SCREEN);
  }

  #endLine(): void {
    const redrawn = this.#above > 0 && !this.#begun && this.#recent.includes(this.#line);
    if (!redrawn) {
      this.#finished += `${this.#line}\n`;
      if (this.#recent.push(this.#line) > 2 * SCREEN) this.#recent.splice(0, SCREEN);
    }
    this.#above = Math.max(0, this.#above - 1);
    this.#line = "";
    this.#back = 0;
    this.#begun = this.#returned = false;
  }
}
