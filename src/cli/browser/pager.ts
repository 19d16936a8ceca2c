/** Scrolling through a page that may still be growing. Only the lines on the screen are wrapped. */
import { stripVTControlCharacters } from "node:util";
import type { Masker } from "../../api/store.js";
import { grouped } from "../../model/figures.js";
import { boundary, escapeRegExp } from "../../model/text.js";
import { Output, type Style } from "../output.js";
import { BACK, type KeyAction, movement, type ScreenSize, type View, wrap } from "./view.js";

/** A line, and a row of it once it is wrapped. A resize keeps the line. */
type Place = { line: number; row: number };

/** A longer line is kept in pieces, since a line is wrapped whole and a screen shows little of it. */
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

/** Output that is kept as lines, so that the browser shows what the commands print, by the same code. */
export class TextPage extends Output {
  readonly lines: string[] = [];

  constructor(colour: boolean, masker?: Masker) {
    super({}, masker);
    this.colour = colour;
  }

  /** Takes whole lines. */
  override writeExact(data: string | Uint8Array): void {
    const text = String(data).replace(/\n$/, "").replaceAll("\t", "    ");
    for (const line of text.split("\n"))
      for (const piece of line.includes("\x1b") ? [line] : pieces(line)) this.lines.push(piece);
  }

  /** Each line has its colour to itself, as any of them may be the first on the screen. */
  override paint(style: Style | undefined, text: string): string {
    return inPieces(text)
      .map((line) => super.paint(style, line))
      .join("\n");
  }
}

/** The last `height` rows of `lines`, and where they start. */
function tail(lines: string[], { width, height }: ScreenSize): Place & { rows: string[] } {
  let line = lines.length;
  let rows: string[] = [];
  while (line > 0 && rows.length < height) rows = [...wrap(lines[--line] ?? "", width), ...rows];
  const row = Math.max(0, rows.length - height);
  return { line, row, rows: rows.slice(row) };
}

/** What a pager needs of the browser around it. */
interface PagerHost {
  paint(style: Style, text: string): string;
  ask(question: string): Promise<string | undefined>;
  say(message: string): void;
}

export class Pager implements View {
  /** Whether the end stays in view as lines are added. */
  following = false;
  /** What the top row says of the page, such as that it is still being read. */
  note = "";
  readonly actions: KeyAction[];
  readonly #browser: PagerHost;
  readonly #title: string;
  readonly #lines: string[];
  #top: Place = { line: 0, row: 0 };
  #size: ScreenSize = { width: 80, height: 22 };
  #sought: RegExp | undefined;
  /** The last match, while the person has not moved. Near the end, it is not the top line. */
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

  /** Shows `line`, with these words marked. */
  goTo(line: number, words: string[] = []): void {
    if (words.length > 0) this.#sought = new RegExp(words.map(escapeRegExp).join("|"), "giu");
    this.following = false;
    this.#top = { line, row: 0 };
  }

  /** Goes to the next of `lines`, or the one before. Gives whether there was one. */
  jump(lines: number[], step: 1 | -1): boolean {
    const { line: top, row } = this.#settled();
    const line =
      step > 0 ? lines.find((each) => each > top) : lines.findLast((each) => each < top + Math.sign(row));
    if (line !== undefined) this.goTo(line);
    // On the last screen, the top cannot move any further.
    return line !== undefined && (step < 0 || this.#settled().line > top);
  }

  heading(): [string, string] {
    const place = `${grouped(this.#lastShown)}/${grouped(this.#lines.length)}`;
    return [this.#title, [this.note, this.following && "following", place].filter(Boolean).join(" · ")];
  }

  body(size: ScreenSize): string[] {
    this.#size = size;
    const top = this.#settled();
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

  /** The top of the screen, which never leaves room to spare below the end. */
  #settled(): Place {
    const { line, row } = this.#top;
    const here = { line, row: Math.min(row, this.#rowsOf(line) - 1) };
    if (!this.following && line + this.#size.height < this.#lines.length) return here;
    const end = tail(this.#lines, this.#size);
    return this.following || line > end.line || (line === end.line && row > end.row) ? end : here;
  }

  #move(by: number): void {
    let { line, row } = this.#settled();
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
    const plain = this.#sought && stripVTControlCharacters(line);
    if (!this.#sought || !plain || plain.search(this.#sought) < 0) return line;
    return plain.replace(this.#sought, (match) => this.#browser.paint("mark", match));
  }

  async #ask(): Promise<void> {
    const text = await this.#browser.ask("Find:");
    if (!text) return;
    this.goTo(this.#settled().line, [text]);
    this.#found = this.#top.line - 1;
    this.#find(1);
  }

  #find(step: 1 | -1): void {
    const sought = this.#sought;
    const count = this.#lines.length;
    const from = this.#found ?? this.#settled().line;
    for (let tried = 1; sought && tried <= count; tried++) {
      const line = (from + step * tried + count) % count;
      if (stripVTControlCharacters(this.#lines[line] ?? "").search(sought) < 0) continue;
      this.goTo(Math.max(0, line - (this.#rowsOf(line - 1) === 1 ? 1 : 0)));
      this.#found = line;
      return;
    }
    this.#browser.say(sought ? "It is not on this page." : "Press / to say what to find.");
  }
}
