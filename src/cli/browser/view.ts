import type { Size } from "./screen.js";

export interface Action {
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
  body(size: Size): string[];
  actions: Action[];
}

/** The keys that move through anything long. `page` says how many rows are shown. */
export function movement(move: (by: number) => void, page: () => number): Action[] {
  return [
    { keys: ["up", "k", "ctrl-p"], about: "up", run: () => move(-1) },
    { keys: ["down", "j", "ctrl-n"], about: "down", run: () => move(1) },
    { keys: ["pageup", "b"], about: "a page up", run: () => move(-page()) },
    { keys: ["pagedown", " "], about: "a page down", run: () => move(page()) },
    { keys: ["home", "g"], about: "to the top", run: () => move(Number.NEGATIVE_INFINITY) },
    { keys: ["end", "G"], about: "to the end", run: () => move(Number.POSITIVE_INFINITY) },
  ];
}

export const BACK: Action = {
  keys: ["q", "escape", "left", "h"],
  about: "go back",
  hint: "back",
  run: () => CLOSE,
};
