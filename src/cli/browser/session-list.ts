/** The browser's main view: sessions to choose from, with a preview of the chosen one. */

import type { ListOptions } from "../../catalog/list.js";
import type { Summary } from "../../model/summary.js";
import { grouped } from "../figures.js";
import { safeLine } from "../safe-text.js";
import type { Browser } from "./browser.js";
import { showCheckpoints } from "./checkpoints.js";
import { showConversation, tabKeys } from "./conversation.js";
import { filterOver } from "./filter.js";
import { cell, wrap } from "./fit.js";
import { Preview } from "./preview.js";
import type { Size } from "./screen.js";
import { Selection } from "./selection.js";
import { exportSession, fork, remove, rename, resume, toggleArchived, toggleTab } from "./session-actions.js";
import { headerRow, sessionRow } from "./session-row.js";
import { childrenOf, found, listed, type Shelf, type ShelfLoader, tabs } from "./shelves.js";
import { redo, undo } from "./undo.js";
import { type Action, BACK, CLOSE, type View } from "./view.js";

const SIDE_BY_SIDE_FROM = 140;
const PREVIEW_FROM_ROWS = 14;
/** The list keeps itself up to date, but spends no more than a thirtieth of the time on it. */
const REFRESH = { leastMs: 2000, timesItsCost: 30 };

/** Gives the session that it made, if any, which is then chosen. */
type Change = (browser: Browser, session: Summary) => Promise<Summary | undefined> | Promise<void>;

class SessionList implements View {
  readonly actions: Action[];
  readonly #browser: Browser;
  readonly #source: ShelfLoader;
  readonly #scope: ListOptions;
  readonly #selection = new Selection<Summary>();
  readonly #preview: Preview;
  #shelf: Shelf = { title: "", sessions: [], empty: "" };
  #matching = filterOver([]);
  #filter = "";
  #withProject = false;
  #staleAt = 0;

  /** The list that the browser opens with has no `source`: it shows `scope`, and can change it. */
  constructor(browser: Browser, scope: ListOptions, source?: ShelfLoader) {
    this.#browser = browser;
    this.#scope = scope;
    this.#source = source ?? listed(browser, scope);
    this.#preview = new Preview(browser);
    this.actions = [
      ...this.#selection.actions,
      ...this.#reading(),
      ...this.#changing(),
      ...this.#leaving(!source),
    ];
  }

  async load(choose?: string): Promise<Shelf> {
    const began = performance.now();
    this.#shelf = await this.#source();
    this.#browser.tabs = await this.#browser.store.tabs();
    const { sessions } = this.#shelf;
    this.#matching = filterOver(sessions);
    this.#withProject = sessions.some(({ workdir }) => workdir !== sessions[0]?.workdir);
    this.#selection.replace(this.#matching(this.#filter), choose);
    const now = performance.now();
    this.#staleAt = now + Math.max(REFRESH.leastMs, (now - began) * REFRESH.timesItsCost);
    return this.#shelf;
  }

  async show(): Promise<void> {
    const browser = this.#browser;
    const refresh = () => {
      // A search's order is not worth disturbing.
      if (performance.now() < this.#staleAt || !browser.isShowing(this) || this.#shelf.hits) return;
      this.#staleAt = Number.POSITIVE_INFINITY;
      browser.meanwhile(this.load().then(() => browser.redraw()));
    };
    const timer = setInterval(refresh, 500);
    try {
      await browser.show(this);
    } finally {
      clearInterval(timer);
      this.#preview.stop();
    }
  }

  heading(): [string, string] {
    const { items, index } = this.#selection;
    const place = `${grouped(Math.min(index + 1, items.length))}/${grouped(items.length)}`;
    const filter =
      this.#filter && `"${safeLine(this.#filter)}" in ${grouped(this.#shelf.sessions.length)} · `;
    return [this.#shelf.title, filter + place];
  }

  body({ width, height }: Size): string[] {
    const { chosen, items } = this.#selection;
    if (!chosen) {
      this.#preview.stop();
      const advice = this.#filter
        ? "No name or title is like that. Press s to search the messages."
        : this.#shelf.empty;
      return ["", ...wrap(`  ${advice}`, width)];
    }
    const rule = (line: string) => this.#browser.paint("dim", line);
    const preview = (size: Size) => this.#preview.rows(chosen, this.#shelf.hits?.get(chosen.id), size);
    if (width >= SIDE_BY_SIDE_FROM) {
      const half = Math.floor(width * 0.55);
      const [left, right] = [
        this.#rows({ width: half, height }),
        preview({ width: width - half - 3, height }),
      ];
      return Array.from(
        { length: height },
        (_, row) => `${cell(left[row] ?? "", half)} ${rule("│")} ${right[row] ?? ""}`,
      );
    }
    if (height < PREVIEW_FROM_ROWS) return this.#rows({ width, height });
    const upper = Math.min(Math.ceil(height / 2), items.length + 1);
    return [
      ...this.#rows({ width, height: upper }),
      rule("─".repeat(width)),
      ...preview({ width, height: height - upper - 1 }),
    ];
  }

  #rows({ width, height }: Size): string[] {
    const [browser, withProject] = [this.#browser, this.#withProject];
    const rows = this.#selection.rows(
      { width, height: Math.max(1, height - 1) },
      browser.colour,
      (session, room) =>
        sessionRow(browser, session, {
          width: room,
          withProject,
          children: this.#shelf.children?.get(session.id)?.length ?? 0,
        }),
    );
    return height > 1 ? [browser.paint("dim", `  ${headerRow(width - 2, withProject)}`), ...rows] : rows;
  }

  #setFilter(text: string): void {
    this.#filter = text.trim();
    const items = this.#matching(this.#filter);
    this.#selection.replace(items, this.#filter ? items[0]?.id : undefined);
  }

  async #askFilter(): Promise<void> {
    const onChange = (text: string) => this.#setFilter(text);
    if ((await this.#browser.ask("Filter:", { initial: this.#filter, onChange })) === undefined) onChange("");
  }

  async #search(): Promise<void> {
    const query = await this.#browser.ask("Search all projects:", { initial: this.#filter });
    if (!query) return;
    this.#browser.say("Searching…");
    await this.#open(found(this.#browser, query, this.#scope));
  }

  /** Shows another list on top of this one, unless it would be empty. */
  async #open(source: ShelfLoader): Promise<void> {
    const list = new SessionList(this.#browser, this.#scope, source);
    const { sessions, empty } = await list.load();
    this.#browser.say(sessions.length > 0 ? "" : empty);
    if (sessions.length === 0) return;
    this.#preview.stop();
    await list.show();
    await this.load();
  }

  #onChosen(act: (session: Summary) => unknown): Action["run"] {
    return () => this.#selection.chosen && act(this.#selection.chosen);
  }

  #reading(): Action[] {
    const browser = this.#browser;
    const view = (session: Summary) =>
      showConversation(browser, session, { hit: this.#shelf.hits?.get(session.id)?.[0] });
    const follow = (session: Summary) => showConversation(browser, session, { follow: true });
    const children = (session: Summary) => this.#open(childrenOf(browser, session));
    const checkpoints = (session: Summary) => showCheckpoints(browser, session);
    return [
      { keys: ["return", "v"], about: "view the conversation", hint: "view", run: this.#onChosen(view) },
      {
        keys: ["/"],
        about: "filter by name, title or project",
        hint: "filter",
        run: () => this.#askFilter(),
      },
      { keys: ["s"], about: "search the text of every session", hint: "search", run: () => this.#search() },
      {
        keys: ["right", "l"],
        about: "its children, which +N counts",
        hint: "children",
        run: this.#onChosen(children),
      },
      { keys: ["f"], about: "follow it", hint: "follow", run: this.#onChosen(follow) },
      { keys: ["c"], about: "its checkpoints", hint: "checkpoints", run: this.#onChosen(checkpoints) },
      { keys: ["T"], about: "list the tabs", run: () => this.#open(tabs(browser)) },
      ...tabKeys(browser, (tab) => showConversation(browser, tab, { follow: tab.status === "running" })),
    ];
  }

  #changing(): Action[] {
    const change = (key: string, hint: string, about: string, act: Change) => ({
      keys: [key],
      hint,
      about,
      run: this.#onChosen(async (session) => {
        // Its transcript may be about to go.
        if (act === remove) this.#preview.stop();
        const made = await act(this.#browser, session);
        await this.load(made?.id);
      }),
    });
    return [
      change("o", "resume", "resume it, in its own agent or another", resume),
      change("t", "tab", "open or close its tab", toggleTab),
      change("r", "rename", "rename it", rename),
      change("F", "fork", "fork it", fork),
      change("e", "export", "export it", exportSession),
      change("a", "archive", "archive it, or restore it", toggleArchived),
      change("d", "delete", "delete it and its descendants, after asking", remove),
      change("u", "undo", "undo its newest write, after showing the patch", undo),
      change("U", "redo", "redo", redo),
    ];
  }

  #leaving(isFirst: boolean): Action[] {
    const scope = this.#scope;
    const rescope = (change: ListOptions) => Object.assign(scope, change) && this.load();
    const clear: Action = {
      keys: ["escape"],
      about: "clear the filter",
      run: () => (this.#filter || isFirst ? this.#setFilter("") : CLOSE),
    };
    const reload: Action = { keys: ["R"], about: "read the list again", run: () => this.load() };
    if (!isFirst) return [reload, clear, BACK];
    return [
      {
        keys: ["p"],
        about: "this project, or all of them",
        run: () => rescope({ allProjects: !scope.allProjects }),
      },
      {
        keys: ["A"],
        about: "the archive, or back",
        run: () => rescope({ archived: scope.archived !== true }),
      },
      reload,
      clear,
      { keys: ["q"], about: "quit", hint: "quit", run: () => CLOSE },
    ];
  }
}

/** Where nothing was asked for and this project has no sessions, it opens on all projects. */
export async function showSessions(browser: Browser, scope: ListOptions): Promise<void> {
  browser.say("Reading sessions…");
  const list = new SessionList(browser, scope);
  if ((await list.load()).sessions.length === 0 && scope.project === undefined && !scope.allProjects) {
    scope.allProjects = true;
    await list.load();
  }
  browser.say("");
  await list.show();
}
