import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { cut } from "../print/width.js";

export interface KeyAction {
  /** Key names as in `Press.name` (screen.ts). The bottom row shows the first. */
  keys: string[];
  about: string;
  /** A label for the bottom row. An action without one is listed only in the help. */
  hint?: string;
  /** Returns `CLOSE` to leave the view. */
  run(key: string): unknown;
}

export const CLOSE = Symbol("close");

/** The content of the screen between the top row and the bottom row, and the keys that act on it. */
export interface View {
  /** Returns the text for the left and right ends of the top row. */
  heading(): [left: string, right: string];
  body(size: ScreenSize): string[];
  actions: KeyAction[];
}

// The layout functions below expect sanitised text, whose only escape sequences are turnlog's colours.

/** Cuts or pads `text` to exactly `width` columns. */
export function cell(text: string, width: number): string {
  const fitted = cut(text, width);
  return fitted + " ".repeat(Math.max(0, width - stringWidth(fitted)));
}

/** Puts `left` and `right` at the two ends of a row. If they do not fit, `left` is cut. */
export function spread(left: string, right: string, width: number): string {
  return `${cell(left, width - stringWidth(right) - 1)} ${right}`;
}

/** Wraps a line into rows. Rows keep its indent, up to half the width, so none looks like a heading. */
export function wrap(line: string, width: number): string[] {
  if (stringWidth(line) <= width) return [line];
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a colour may come before the indent
  const [lead = "", colours = "", spaces = ""] = /^((?:\x1b\[[\d;]*m)*)( *)/.exec(line) ?? [];
  const indent = spaces.slice(0, width >> 1);
  return wrapAnsi(colours + line.slice(lead.length), Math.max(2, width - indent.length), { hard: true })
    .split("\n")
    .map((row) => indent + row);
}

/** Returns the scrolling keys. `page` returns the number of rows that Page Up and Page Down move by. */
export function movement(move: (by: number) => void, page: () => number): KeyAction[] {
  return [
    { keys: ["up", "k", "ctrl-p"], about: "up", run: () => move(-1) },
    { keys: ["down", "j", "ctrl-n"], about: "down", run: () => move(1) },
    { keys: ["pageup", "b"], about: "a page up", run: () => move(-page()) },
    { keys: ["pagedown", " "], about: "a page down", run: () => move(page()) },
    { keys: ["home", "g"], about: "to the top", run: () => move(Number.NEGATIVE_INFINITY) },
    { keys: ["end", "G"], about: "to the end", run: () => move(Number.POSITIVE_INFINITY) },
  ];
}

export const BACK: KeyAction = {
  keys: ["q", "escape", "left", "h"],
  about: "go back",
  hint: "back",
  run: () => CLOSE,
};

export interface ScreenSize {
  width: number;
  height: number;
}
