/** Scrolls through a page of text that may still be growing. Lines are wrapped only when needed. */
import { stripVTControlCharacters } from "node:util";
import type { Masker } from "../../api/store.js";
import { grouped } from "../../model/figures.js";
import { boundary, escapeRegExp } from "../../model/text.js";
import { Output, type Style } from "../output.js";
import { BACK, type KeyAction, movement, type ScreenSize, type View, wrap } from "./view.js";

/** A scroll position: a line, and a row within that line after wrapping. A resize keeps the line. */
type Place = { line: number; row: number };

/** Longer lines are split, since wrapping processes a whole line even if the screen shows little of it. */
const LONGEST_LINE = 2000;

function* pieces(line: string): Generator<string> {
  for (let rest = line; ; ) {
    if (rest.length <= LONGEST_LINE) return yield rest;
    const space = rest.lastIndexOf(" ", LONGEST_LINE);
    const end = space > LONGEST_LINE / 2 ? space : boundary(rest, LONGEST_LINE);
    yield rest.slice(0, end);
    rest = `  ${rest.slice(end === space ? end + 1 : end)}`;
  }
}

const inPieces = (text: string) => text.split("\n").flatMap((line) => [...pieces(line)]);

/** An `Output` that collects lines, so that the browser can reuse the commands' printing code. */
export class TextPage extends Output {
  readonly lines: string[] = [];

  constructor(colour: boolean, masker?: Masker) {
    super({}, masker);
    this.colour = colour;
  }

  /** `data` must consist of whole lines. */
  override writeExact(data: string | Uint8Array): void {
    const text = String(data).replace(/\n$/, "").replaceAll("\t", "    ");
    for (const line of text.split("\n"))
      for (const piece of line.includes("\x1b") ? [line] : pieces(line)) this.lines.push(piece);
  }

  /** Colours each line separately, since any line may be the first on the screen. */
  override paint(style: Style | undefined, text: string): string {
    return inPieces(text)
      .map((line) => super.paint(style, line))
      .join("\n");
  }
}

/** Returns the last `height` wrapped rows of `lines`, and the position of the first. */
function tail(lines: string[], { width, height }: ScreenSize): Place & { rows: string[] } {
  let line = lines.length;
  let rows: string[] = [];
  while (line > 0 && rows.length < height) rows = [...wrap(lines[--line] ?? "", width), ...rows];
  const row = Math.max(0, rows.length - height);
  return { line, row, rows: rows.slice(row) };
}

interface PagerHost {
  paint(style: Style, text: string): string;
  ask(question: string): Promise<string | undefined>;
  say(message: string): void;
}

export class Pager implements View {
  /** Whether the end stays in view as lines are added. */
  following = false;
  /** A status for the top row, such as "reading…". */
  note = "";
  readonly actions: KeyAction[];
  readonly #browser: PagerHost;
  readonly #title: string;
  readonly #lines: string[];
  #top: Place = { line: 0, row: 0 };
  #size: ScreenSize = { width: 80, height: 22 };
  #pattern: RegExp | undefined;
  /**
   * The line of the last match, until the user scrolls. `#top` cannot serve for this, because a match on the
   * last screen cannot be scrolled to the top.
   */
  #found: number | undefined;
  #lastShown = 0;

  constructor(browser: PagerHost, title: string, page: TextPage, actions: KeyAction[] = []) {
    this.#browser = browser;
    this.#title = title;
    this.#lines = page.lines;
    this.actions = [
      ...movement(
        (by) => this.#move(by),
        () => Math.max(1, this.#size.height - 1),
      ),
      { keys: ["/"], about: "find text on this page", hint: "find", run: () => this.#ask() },
      {
        keys: ["n", "N"],
        about: "the next match, or the one before",
        run: (key) => this.#find(key === "n" ? 1 : -1),
      },
      ...actions,
      BACK,
    ];
  }

  /** Scrolls to `line`, and highlights `words`. */
  goTo(line: number, words: string[] = []): void {
    if (words.length > 0) this.#pattern = new RegExp(words.map(escapeRegExp).join("|"), "giu");
    this.following = false;
    this.#top = { line, row: 0 };
  }

  /** Scrolls to the next (1) or previous (-1) entry of `lines`. Returns whether there was one to go to. */
  jump(lines: number[], step: 1 | -1): boolean {
    const { line: top, row } = this.#position();
    const line =
      step > 0 ? lines.find((each) => each > top) : lines.findLast((each) => each < top + Math.sign(row));
    if (line !== undefined) this.goTo(line);
    // On the last screen, the top cannot move any further.
    return line !== undefined && (step < 0 || this.#position().line > top);
  }

  heading(): [string, string] {
    const place = `${grouped(this.#lastShown)}/${grouped(this.#lines.length)}`;
    return [this.#title, [this.note, this.following && "following", place].filter(Boolean).join(" · ")];
  }

  body(size: ScreenSize): string[] {
    this.#size = size;
    const top = this.#position();
    const rows: string[] = [];
    for (this.#lastShown = top.line; rows.length < top.row + size.height; this.#lastShown++) {
      const line = this.#lines[this.#lastShown];
      if (line === undefined) break;
      rows.push(...wrap(this.#marked(line), size.width));
    }
    return rows.slice(top.row, top.row + size.height);
  }

  #rowsOf(line: number): number {
    return wrap(this.#lines[line] ?? "", this.#size.width).length;
  }

  /** Returns the scroll position, clamped so that the screen does not extend past the last line. */
  #position(): Place {
    const { line, row } = this.#top;
    const here = { line, row: Math.min(row, this.#rowsOf(line) - 1) };
    if (!this.following && line + this.#size.height < this.#lines.length) return here;
    const end = tail(this.#lines, this.#size);
    return this.following || line > end.line || (line === end.line && row > end.row) ? end : here;
  }

  #move(by: number): void {
    let { line, row } = this.#position();
    if (Number.isFinite(by)) {
      for (row += by; row < 0 && line > 0; ) row += this.#rowsOf(--line);
      while (line < this.#lines.length && row >= this.#rowsOf(line)) row -= this.#rowsOf(line++);
    } else {
      line = by > 0 ? this.#lines.length : 0;
      row = 0;
    }
    this.#top = { line, row: Math.max(0, row) };
    this.following &&= by > 0;
    this.#found = undefined;
  }

  #marked(line: string): string {
    const plain = this.#pattern && stripVTControlCharacters(line);
    if (!this.#pattern || !plain || plain.search(this.#pattern) < 0) return line;
    return plain.replace(this.#pattern, (match) => this.#browser.paint("mark", match));
  }

  async #ask(): Promise<void> {
    const text = await this.#browser.ask("Find:");
    if (!text) return;
    this.goTo(this.#position().line, [text]);
    this.#found = this.#top.line - 1;
    this.#find(1);
  }

  #find(step: 1 | -1): void {
    const pattern = this.#pattern;
    const count = this.#lines.length;
    const from = this.#found ?? this.#position().line;
    for (let tried = 1; pattern && tried <= count; tried++) {
      const line = (from + step * tried + count) % count;
      if (stripVTControlCharacters(this.#lines[line] ?? "").search(pattern) < 0) continue;
      this.goTo(Math.max(0, line - (this.#rowsOf(line - 1) === 1 ? 1 : 0)));
      this.#found = line;
      return;
    }
    this.#browser.say(pattern ? "No match on this page." : "Press / to say what to find.");
  }
}
