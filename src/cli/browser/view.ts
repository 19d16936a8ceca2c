import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { cut } from "../print/width.js";

export interface KeyAction {
  /** As `Press` names them. The first is the one that help shows. */
  keys: string[];
  about: string;
  /** A word for the bottom row, which has room for only the commonest. */
  hint?: string;
  /** Gives `CLOSE` to leave the view. */
  run(key: string): unknown;
}

export const CLOSE = Symbol("close");

/** What fills the screen, between the top row and the bottom one. */
export interface View {
  /** The two ends of the top row. */
  heading(): [left: string, right: string];
  body(size: ScreenSize): string[];
  actions: KeyAction[];
}

// Fitting text to columns. It has been made safe already, so its only escape sequences are turnlog's colours.

/** Exactly `width` columns. */
export function cell(text: string, width: number): string {
  const fitted = cut(text, width);
  return fitted + " ".repeat(Math.max(0, width - stringWidth(fitted)));
}

/** `left` and `right` at the two ends of a row. It is `left` that gives way. */
export function spread(left: string, right: string, width: number): string {
  return `${cell(left, width - stringWidth(right) - 1)} ${right}`;
}

/** The rows of one line. They all keep its indent, so that content never passes for a heading. */
export function wrap(line: string, width: number): string[] {
  if (stringWidth(line) <= width) return [line];
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a colour may come before the indent
  const [lead = "", colours = "", spaces = ""] = /^((?:\x1b\[[\d;]*m)*)( *)/.exec(line) ?? [];
  const indent = spaces.slice(0, width >> 1);
  return wrapAnsi(colours + line.slice(lead.length), Math.max(2, width - indent.length), { hard: true })
    .split("\n")
    .map((row) => indent + row);
}

/** The keys that move through anything long. `page` says how many rows are shown. */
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
