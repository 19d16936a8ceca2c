/** The browser's main view: a list of sessions, with a preview of the selected session. */

import { basename } from "node:path";
import fuzzysort, { type SnapshotKey } from "fuzzysort";
import { compact, grouped } from "../../model/figures.js";
import type { Summary } from "../../model/summary.js";
import type { ListOptions } from "../../operations/list.js";
import { STATE_STYLES, stateOf } from "../print/session-columns.js";
import { safeLine } from "../safe-text.js";
import type { Browser } from "./browser.js";
import { showCheckpoints } from "./checkpoints.js";
import { showConversation, tabKeys } from "./conversation.js";
import { Preview } from "./preview.js";
import { ListSelection } from "./selection.js";
import { exportSession, fork, remove, rename, resume, toggleArchived, toggleTab } from "./session-actions.js";
import { childrenOf, found, type GroupLoader, listed, type SessionGroup, tabs } from "./session-groups.js";
import { redo, undo } from "./undo.js";
import { BACK, CLOSE, cell, type KeyAction, type ScreenSize, spread, type View, wrap } from "./view.js";

const SIDE_BY_SIDE_FROM = 140;
const PREVIEW_FROM_ROWS = 14;
/** An automatic reload waits at least `leastMs`, and `timesItsCost` times as long as the last one took. */
const REFRESH = { leastMs: 2000, timesItsCost: 30 };

/** An action on a session. If it returns a new session, the list selects that session. */
type Change = (browser: Browser, session: Summary) => Promise<Summary | undefined> | Promise<void>;

const MIN_FUZZY_SCORE = 0.2;

const UNITS = [
  ["y", 365 * 86_400],
  ["mo", 30 * 86_400],
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
] as const;

function age(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])}${unit[0]}` : "now";
}

type Cells = [project: string, source: string, messages: string, age: string];

const HEADINGS: Cells = ["PROJECT", "SOURCE", "MSGS", "AGE"];

function columns(width: number, withProject: boolean, [project, source, messages, updated]: Cells): string {
  const shown = [
    withProject && width >= 70 && cell(project, width >= 110 ? 20 : 12),
    width >= (withProject ? 90 : 60) && cell(source, 11),
    width >= 40 && messages.padStart(4),
    updated.padStart(4),
  ];
  return ` ${shown.filter(Boolean).join("  ")}`;
}

/** Renders a session as one row. In a narrow terminal, columns are dropped to leave room for the title. */
function sessionRow(
  browser: Browser,
  session: Summary,
  { width, withProject, children }: { width: number; withProject: boolean; children: number },
): string {
  const { name, archived, damaged, workdir, source, messages, updatedAt } = browser.masked(session);
  const state = stateOf(session);
  // `idle` and `answered` have no style, and are not shown, since most sessions are in those states.
  const style = STATE_STYLES[state];
  const notes = [
    children > 0 && browser.paint("cyan", `+${children}`),
    archived && browser.paint("dim", "archived"),
    damaged > 0 && browser.paint("red", "damaged"),
    style && browser.paint(style, state),
  ].flatMap((note) => (note ? [` ${note}`] : []));
  const facts = columns(width, withProject, [
    safeLine(basename(workdir ?? "")),
    safeLine(source),
    compact(messages),
    age(updatedAt),
  ]);
  const label = browser.paint(name ? "bold" : undefined, browser.label(session));
  const right = `${notes.join("")}${notes.length > 0 ? " " : ""}${browser.paint("dim", facts)}`;
  return spread(label, right, width);
}

const wordsOf = ({ name, title, agentTitle, workdir, source, profile, id }: Summary) =>
  [name, title, agentTitle, basename(workdir ?? ""), source, profile, id].filter(Boolean).join(" ");

/**
 * Returns a filter that keeps the sessions containing every typed word, in their original order. It uses
 * fuzzy matching only if no session has every word, because a short word fuzzily matches most titles.
 */
function filterOver(sessions: Summary[]): (typed: string) => Summary[] {
  let texts: string[] | undefined;
  let prepared: SnapshotKey<Summary> | undefined;
  return (typed) => {
    if (typed === "") return sessions;
    texts ??= sessions.map((session) => wordsOf(session).toLowerCase());
    const words = typed.toLowerCase().split(/\s+/);
    const exact = sessions.filter((_, index) => words.every((word) => texts?.[index]?.includes(word)));
    if (exact.length > 0) return exact;
    prepared ??= fuzzysort.snapshot(sessions, { key: wordsOf });
    const matches = fuzzysort.go(typed, prepared, { limit: sessions.length, threshold: MIN_FUZZY_SCORE });
    return matches.map(({ obj }) => obj);
  };
}

class SessionList implements View {
  readonly actions: KeyAction[];
  readonly #browser: Browser;
  readonly #source: GroupLoader;
  readonly #scope: ListOptions;
  readonly #selection = new ListSelection<Summary>();
  readonly #preview: Preview;
  #group: SessionGroup = { title: "", sessions: [], empty: "" };
  #matching = filterOver([]);
  #filter = "";
  #withProject = false;
  #staleAt = 0;

  /** `source` is omitted for the browser's first list, which shows `scope` and has keys that change it. */
  constructor(browser: Browser, scope: ListOptions, source?: GroupLoader) {
    this.#browser = browser;
    this.#scope = scope;
    this.#source = source ?? listed(browser, scope);
    this.#preview = new Preview(browser);
    this.actions = [
      ...this.#selection.actions,
      ...this.#viewKeys(),
      ...this.#changeKeys(),
      ...this.#listKeys(!source),
    ];
  }

  async load(choose?: string): Promise<SessionGroup> {
    const began = performance.now();
    this.#group = await this.#source();
    this.#browser.tabs = await this.#browser.store.tabs();
    const { sessions } = this.#group;
    this.#matching = filterOver(sessions);
    this.#withProject = sessions.some(({ workdir }) => workdir !== sessions[0]?.workdir);
    this.#selection.replace(this.#matching(this.#filter), choose);
    const now = performance.now();
    this.#staleAt = now + Math.max(REFRESH.leastMs, (now - began) * REFRESH.timesItsCost);
    return this.#group;
  }

  async show(): Promise<void> {
    const browser = this.#browser;
    const refresh = () => {
      // Search results (`hits`) are not reloaded automatically, since that could reorder them.
      if (performance.now() < this.#staleAt || !browser.isShowing(this) || this.#group.hits) return;
      this.#staleAt = Number.POSITIVE_INFINITY;
      browser.inBackground(this.load().then(() => browser.redraw()));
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
      this.#filter && `"${safeLine(this.#filter)}" in ${grouped(this.#group.sessions.length)} · `;
    return [this.#group.title, filter + place];
  }

  body({ width, height }: ScreenSize): string[] {
    const { chosen, items } = this.#selection;
    if (!chosen) {
      this.#preview.stop();
      const advice = this.#filter
        ? "No name or title is like that. Press s to search the messages."
        : this.#group.empty;
      return ["", ...wrap(`  ${advice}`, width)];
    }
    const rule = (line: string) => this.#browser.paint("dim", line);
    const preview = (size: ScreenSize) => this.#preview.rows(chosen, this.#group.hits?.get(chosen.id), size);
    if (width >= SIDE_BY_SIDE_FROM) {
      const half = Math.floor(width * 0.55);
      const left = this.#rows({ width: half, height });
      const right = preview({ width: width - half - 3, height });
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

  #rows({ width, height }: ScreenSize): string[] {
    const browser = this.#browser;
    const withProject = this.#withProject;
    const rows = this.#selection.rows(
      { width, height: Math.max(1, height - 1) },
      browser.colour,
      (session, room) =>
        sessionRow(browser, session, {
          width: room,
          withProject,
          children: this.#group.children?.get(session.id)?.length ?? 0,
        }),
    );
    const header = spread("SESSION", columns(width - 2, withProject, HEADINGS), width - 2);
    return height > 1 ? [browser.paint("dim", `  ${header}`), ...rows] : rows;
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

  /** Shows another list on top of this list, unless the new list is empty. */
  async #open(source: GroupLoader): Promise<void> {
    const list = new SessionList(this.#browser, this.#scope, source);
    const { sessions, empty } = await list.load();
    this.#browser.say(sessions.length > 0 ? "" : empty);
    if (sessions.length === 0) return;
    this.#preview.stop();
    await list.show();
    await this.load();
  }

  #onChosen(act: (session: Summary) => unknown): KeyAction["run"] {
    return () => this.#selection.chosen && act(this.#selection.chosen);
  }

  #viewKeys(): KeyAction[] {
    const browser = this.#browser;
    const view = (session: Summary) =>
      showConversation(browser, session, { hit: this.#group.hits?.get(session.id)?.[0] });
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

  #changeKeys(): KeyAction[] {
    const change = (key: string, hint: string, about: string, act: Change) => ({
      keys: [key],
      hint,
      about,
      run: this.#onChosen(async (session) => {
        // Stop the preview, because it is reading the transcript that is about to be deleted.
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

  #listKeys(isFirst: boolean): KeyAction[] {
    const scope = this.#scope;
    const rescope = (change: ListOptions) => Object.assign(scope, change) && this.load();
    const clear: KeyAction = {
      keys: ["escape"],
      about: "clear the filter",
      run: () => (this.#filter || isFirst ? this.#setFilter("") : CLOSE),
    };
    const reload: KeyAction = { keys: ["R"], about: "read the list again", run: () => this.load() };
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

/** Shows the session list. If no project was named and the current project is empty, shows all projects. */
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
