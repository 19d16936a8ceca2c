/** The browser's view of a conversation: the whole log, then new records as they are appended. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Hit } from "../../catalog/text/find-text.js";
import { opensTurn } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { isPrompt } from "../../model/turns.js";
import { renderRecord } from "../print/records.js";
import { printSummary } from "../print/sessions.js";
import type { Browser } from "./browser.js";
import { showCheckpoints } from "./checkpoints.js";
import { Pager, type TextPage } from "./pager.js";
import { toggleTab } from "./session-actions.js";
import { CLOSE, type KeyAction } from "./view.js";

/** After this long, the loading of records pauses so that key presses are handled. */
const SLICE_MS = 30;

export interface OpeningPlace {
  follow?: boolean;
  /** The search match to open the conversation at. */
  hit?: Hit;
  /** Whether to show in full the text that the agent program added to the conversation. */
  full?: boolean;
}

interface Place {
  seq: number;
  time: string;
  turn?: number;
  prompt: boolean;
  start: number;
  length: number;
}

/** Renders a conversation's records on a page, and tracks the line where each record starts. */
class LogPage {
  readonly #page: TextPage;
  readonly #places: Place[] = [];
  #turns = 0;

  constructor(page: TextPage) {
    this.#page = page;
  }

  promptLines(): number[] {
    return this.#places.flatMap(({ prompt, start }) => (prompt ? [start] : []));
  }

  /** Renders a record, and returns its line range. An amendment replaces the message that it amends. */
  add(record: SessionRecord, full: boolean): { start: number; length: number } {
    const { lines } = this.#page;
    const message = record.type === "message" ? record : undefined;
    const amended = message?.amends?.seq;
    let index = amended === undefined ? -1 : this.#places.findLastIndex(({ seq }) => seq === amended);
    const place = this.#places[index] ?? {
      seq: amended ?? record.seq,
      time: record.time,
      turn: message && !message.amends && opensTurn(message) ? ++this.#turns : undefined,
      prompt: isPrompt(record),
      start: lines.length,
      length: 0,
    };
    if (index < 0) index = this.#places.push(place) - 1;

    const after = lines.splice(place.start).slice(place.length);
    const { seq, time, turn } = place;
    const text = renderRecord(
      this.#page,
      { ...record, seq, time, turn, ...(message && { amends: undefined }) },
      full,
    );
    if (text) this.#page.line(text);
    const growth = lines.length - place.start - place.length;
    place.length += growth;
    for (const line of after) lines.push(line);
    for (const later of this.#places.slice(index + 1)) later.start += growth;
    return place;
  }
}

/** Returns the key actions that activate a tab and then call `go` with it. */
export function tabKeys(browser: Browser, go: (tab: Summary) => unknown): KeyAction[] {
  const open = async (index: number) => {
    const tab = browser.tabs.tabs[index];
    if (!tab) return browser.say("There is no such tab. Press t to open a session as one.");
    browser.tabs = await browser.store.openTab(tab.id);
    return go(tab);
  };
  const next = () => {
    const { tabs, active } = browser.tabs;
    return open((tabs.findIndex(({ id }) => id === active) + 1) % tabs.length);
  };
  return [
    { keys: [..."123456789"], about: "go to that tab", run: (key) => open(Number(key) - 1) },
    { keys: ["tab"], about: "go to the next tab", run: next },
  ];
}

type Next = [Summary, OpeningPlace];

/** Shows one conversation. Returns the conversation to show next, or undefined if the user went back. */
async function read(
  browser: Browser,
  session: Summary,
  { follow, hit, full = false }: OpeningPlace,
): Promise<Next | undefined> {
  const page = browser.page();
  // Omit an unnamed session's title, which is already in the top row and in the first prompt.
  printSummary(page, { ...browser.masked(session), title: session.name && browser.masked(session).title });
  page.line();
  const log = new LogPage(page);
  let next: Next | undefined;
  const pager: Pager = new Pager(browser, browser.label(session), page, [
    {
      keys: ["]", "["],
      about: "the next prompt, or the one before",
      hint: "next prompt",
      run: (key) =>
        pager.jump(log.promptLines(), key === "]" ? 1 : -1) ||
        browser.say(`There is no ${key === "]" ? "later" : "earlier"} prompt.`),
    },
    {
      keys: ["f"],
      about: "follow: keep the newest message in view",
      hint: "follow",
      run: () => Object.assign(pager, { following: true }),
    },
    {
      keys: ["c"],
      about: "its checkpoints",
      hint: "checkpoints",
      run: () => showCheckpoints(browser, session),
    },
    { keys: ["t"], about: "open or close its tab", hint: "tab", run: () => toggleTab(browser, session) },
    {
      keys: ["z"],
      about: "unfold or fold the text that the agent injected",
      run: () => {
        next = [session, { full: !full }];
        return CLOSE;
      },
    },
    ...tabKeys(browser, (tab) => {
      next = [tab, { follow: tab.status === "running" }];
      return CLOSE;
    }),
  ]);
  pager.following = follow ?? false;

  const words = hit?.highlights.map((span) => hit.snippet.slice(...span).toLowerCase()) ?? [];
  const hasWord = (line: string) =>
    words.some((word) => stripVTControlCharacters(line).toLowerCase().includes(word));
  const left = new AbortController();
  const fill = async () => {
    const options = { last: Number.MAX_SAFE_INTEGER, signal: left.signal };
    let yieldedAt = performance.now();
    for await (const record of browser.store.follow(session.id, options)) {
      if (record.seq <= (session.rereadAt ?? 0)) continue;
      const { start, length } = log.add(record, full || record.seq === hit?.seq);
      if (record.seq === hit?.seq) {
        const matchLine = page.lines.slice(start, start + length).findIndex(hasWord);
        pager.goTo(start + Math.max(0, matchLine - 3), words);
      }
      pager.note = record.seq < session.revision ? "reading…" : "";
      browser.redraw();
      if (performance.now() - yieldedAt < SLICE_MS) continue;
      await nextTurn();
      if (left.signal.aborted) return;
      yieldedAt = performance.now();
    }
  };
  browser.inBackground(fill(), left.signal);
  await browser.show(pager).finally(() => left.abort());
  return next;
}

export async function showConversation(
  browser: Browser,
  first: Summary,
  opening: OpeningPlace = {},
): Promise<void> {
  let next = await read(browser, first, opening);
  while (next) next = await read(browser, ...next);
}
