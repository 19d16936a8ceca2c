/**
 * The terminal browser's frame: a heading, the tabs, and a bottom row for hints, messages and questions.
 *
 * The active view or prompt awaits keys one at a time. A dialogue is therefore an ordinary `await`, a nested
 * view is a function call, and keys typed ahead reach the view that they were meant for.
 */
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import sliceAnsi from "slice-ansi";
import stringWidth from "string-width";
import type { Masker, Store } from "../../api/store.js";
import { messageOf, TurnlogError } from "../../model/errors.js";
import { labelOf, type Summary } from "../../model/summary.js";
import { clip } from "../../model/text.js";
import type { Tabs } from "../../operations/tabs.js";
import type { Style } from "../output.js";
import { cut } from "../print/width.js";
import { safe, safeLine } from "../safe-text.js";
import { Pager, TextPage } from "./pager.js";
import { Screen } from "./screen.js";
import { CLOSE, type KeyAction, spread, type View, wrap } from "./view.js";

const MESSAGE_ROWS = 5;
const FRAME_MS = 30;
const KEY_LABELS: Record<string, string> = {
  return: "Enter",
  escape: "Esc",
  tab: "Tab",
  " ": "Space",
  up: "↑",
  down: "↓",
  left: "←",
  right: "→",
  pageup: "PgUp",
  pagedown: "PgDn",
  home: "Home",
  end: "End",
};
const labelOfKey = (key = "") => KEY_LABELS[key] ?? key.replace("ctrl-", "Ctrl-");

const runKey = (view: View | undefined, key: string) =>
  view?.actions.find(({ keys }) => keys.includes(key))?.run(key);

export interface Question {
  initial?: string;
  onChange?(text: string): void;
}

export class Browser {
  readonly store: Store;
  /** Undefined if secrets are to be shown. */
  readonly masker: Masker | undefined;
  readonly colour: boolean;
  tabs: Tabs = { tabs: [], active: null };
  readonly #screen: Screen;
  readonly #painter: TextPage;
  readonly #views: View[] = [];
  readonly #masked = new WeakMap<Summary, Summary>();
  #message: { text: string; style?: Style } | undefined;
  #question: { label: string; editor: { line: string; cursor: number } } | undefined;
  #frame: NodeJS.Timeout | undefined;

  constructor(
    store: Store,
    terminal: { input: NodeJS.ReadStream; output: NodeJS.WriteStream; colour: boolean },
    masker: Masker | undefined,
  ) {
    this.store = store;
    this.masker = masker;
    this.colour = terminal.colour;
    this.#painter = this.page();
    this.#screen = new Screen(terminal.input, terminal.output, () => this.#draw());
  }

  close(): void {
    clearTimeout(this.#frame);
    this.#screen.close();
  }

  page(): TextPage {
    return new TextPage(this.colour, this.masker);
  }

  paint(style: Style | undefined, text: string): string {
    return this.#painter.paint(style, text);
  }

  /** Returns the summary, masked unless secrets are to be shown. The result is cached. */
  masked(session: Summary): Summary {
    const masked = this.#masked.get(session) ?? this.masker?.summary(session) ?? session;
    this.#masked.set(session, masked);
    return masked;
  }

  /** Returns stored text as a single line, masked and safe for the terminal. */
  shown(text: string): string {
    return safeLine(this.masker?.text(text) ?? text);
  }

  label(session: Summary): string {
    return safeLine(labelOf(this.masked(session)));
  }

  /** Whether `view` is the one on the screen, with no question open. */
  isShowing(view: View): boolean {
    return this.#views.at(-1) === view && !this.#question;
  }

  /** Shows a message until the next key. It is drawn at once, since slow work may follow. */
  say(text: string, style?: Style): void {
    this.#message = text ? { text: safe(this.masker?.text(text) ?? text), style } : undefined;
    this.#draw();
  }

  /** Schedules a draw, for a change that no key press caused. */
  redraw(): void {
    this.#frame ??= setTimeout(() => this.#draw(), FRAME_MS).unref();
  }

  /** Lets `work` run in the background, and shows its error unless `signal` has been aborted. */
  inBackground(work: Promise<unknown>, signal?: AbortSignal): void {
    work.catch((error) => signal?.aborted || this.say(messageOf(error), "red"));
  }

  /** Shows `view` until `work` ends. */
  async over<T>(view: View, work: () => Promise<T>): Promise<T> {
    this.#views.push(view);
    try {
      return await work();
    } finally {
      this.#views.pop();
    }
  }

  /** Sends keys to `view` until an action closes it. An action's `TurnlogError` is shown, and not thrown. */
  show(view: View): Promise<void> {
    return this.over(view, async () => {
      for (;;) {
        const { name, pasted } = await this.#nextKey();
        // Pasted characters must not run as commands.
        if (pasted) continue;
        this.#message = undefined;
        try {
          if (name === "?") await this.#help(view);
          else if ((await runKey(view, name)) === CLOSE) return;
        } catch (error) {
          if (!(error instanceof TurnlogError)) throw error;
          this.say(error.message, "red");
        }
      }
    });
  }

  /** Prompts for a line, using Node's line editor. Returns undefined if the user presses Escape. */
  async ask(label: string, { initial = "", onChange }: Question = {}): Promise<string | undefined> {
    const editor = createInterface({ input: new PassThrough(), terminal: true, historySize: 0 });
    editor.write(initial);
    this.#question = { label, editor };
    let reported = initial;
    // Called once per burst of keys, not per key, since `onChange` may scan every session.
    const report = () => {
      if (editor.line !== reported) onChange?.(editor.line);
      reported = editor.line;
    };
    try {
      for (;;) {
        if (!this.#screen.hasPendingKeys) report();
        const { name, key, pasted } = await this.#nextKey();
        const moves = /^(?:up|down|pageup|pagedown)$/.test(name);
        if (moves || name === "return") report();
        if (pasted) editor.write(safeLine((key.sequence ?? "").replace("\r", " ")));
        else if (name === "return") return editor.line.trim();
        else if (name === "escape") return undefined;
        else if (moves) runKey(this.#views.at(-1), name);
        else if (name === key.sequence) editor.write(name);
        // On an empty line, Ctrl-D would close the editor.
        else if (name !== "tab" && (name !== "ctrl-d" || editor.line !== "")) editor.write(undefined, key);
      }
    } finally {
      this.#question = this.#message = undefined;
      editor.close();
    }
  }

  /** Asks for "y" and Enter, as the commands do, so that one stray key press cannot confirm. */
  async confirm(action: string): Promise<boolean> {
    const agreed = /^y(?:es)?$/i.test((await this.ask(`${action}? [y/N]`)) ?? "");
    if (!agreed) this.say("Nothing was done.");
    return agreed;
  }

  #nextKey() {
    if (!this.#screen.hasPendingKeys) this.#draw();
    return this.#screen.next();
  }

  #help({ actions }: View): Promise<void> {
    const page = this.page();
    const always = [{ keys: ["ctrl-c"], about: "leave the browser" }];
    for (const { keys, about } of [...actions, ...always]) {
      const shown = keys.length > 4 ? `${keys[0]}-${keys.at(-1)}` : keys.map(labelOfKey).join(" ");
      page.line(`  ${this.paint("cyan", shown.padEnd(14))}${about}`);
    }
    return this.show(new Pager(this, "Keys", page));
  }

  #hints(actions: KeyAction[], width: number): string {
    const hint = (key: string, word: string) => `${this.paint("cyan", key)} ${this.paint("dim", word)}`;
    const hints = actions.flatMap(({ keys, hint: word }) => (word ? [hint(labelOfKey(keys[0]), word)] : []));
    // If the row is too wide, drop hints from the end, but keep the last one: it shows how to leave the view.
    const row = () => [...hints, hint("?", "keys")].join("  ");
    while (hints.length > 1 && stringWidth(row()) > width) hints.splice(-2, 1);
    return row();
  }

  #tabBar(width: number): string[] {
    const { tabs, active } = this.tabs;
    if (tabs.length === 0) return [];
    const room = Math.max(8, Math.min(28, Math.floor(width / tabs.length) - 4));
    const labels = tabs.map((tab, index) => {
      const label = `${index + 1} ${cut(clip(this.label(tab), 200), room)}`;
      return tab.id === active ? this.paint("bold", `[${label}]`) : this.paint("dim", ` ${label} `);
    });
    return [labels.join("")];
  }

  #draw(): void {
    clearTimeout(this.#frame);
    this.#frame = undefined;
    const view = this.#views.at(-1);
    const { width, height } = this.#screen.size;
    const { text, style } = this.#message ?? {};
    const bottom = (text?.split("\n") ?? [])
      .flatMap((line) => wrap(this.paint(style, line), width))
      .slice(0, MESSAGE_ROWS);
    let cursor: number | undefined;
    if (this.#question) {
      const { label, editor } = this.#question;
      const lead = `${this.paint("bold", label)} `;
      const column = stringWidth(lead + safeLine(editor.line.slice(0, editor.cursor)));
      const hidden = Math.max(0, column - width + 2);
      bottom.push(sliceAnsi(lead + safeLine(editor.line), hidden));
      cursor = column - hidden;
    } else if (bottom.length === 0) bottom.push(this.#hints(view?.actions ?? [], width));

    const tabs = height > 8 ? this.#tabBar(width) : [];
    const room = Math.max(0, height - 1 - tabs.length - bottom.length);
    const body = view?.body({ width, height: Math.max(1, room) }) ?? [];
    const [left, right] = view?.heading() ?? ["turnlog", ""];
    const top = spread(this.paint("bold", left), this.paint("dim", right), width);
    const rows = [top, ...tabs, ...Array.from({ length: room }, (_, index) => body[index] ?? ""), ...bottom];
    const shown = rows.slice(-height);
    this.#screen.draw(this.masker?.value(shown) ?? shown, cursor);
  }
}
