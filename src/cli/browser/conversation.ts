/** Reading a session: its whole log, and then whatever is appended while it is open. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Hit } from "../../catalog/find-text.js";
import type { Summary } from "../../model/summary.js";
import { printSummary } from "../show-sessions.js";
import type { Browser } from "./browser.js";
import { showCheckpoints } from "./checkpoints.js";
import { LogPage } from "./log-page.js";
import { Pager } from "./pager.js";
import { toggleTab } from "./session-actions.js";
import { type Action, CLOSE } from "./view.js";

/** How long reading may keep the keyboard waiting. */
const SLICE_MS = 30;

export interface Opening {
  follow?: boolean;
  /** Start at this match. */
  hit?: Hit;
  /** Unfold the text that the agent injected. */
  full?: boolean;
}

/** The keys that go to a tab, which becomes the active one. */
export function tabKeys(browser: Browser, go: (tab: Summary) => unknown): Action[] {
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

type Next = [Summary, Opening];

/** Gives what to show next, unless the person went back. */
async function read(
  browser: Browser,
  session: Summary,
  { follow, hit, full = false }: Opening,
): Promise<Next | undefined> {
  const page = browser.page();
  // The title is in the top row, and its prompt is just below.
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
    const options = {
      last: Number.MAX_SAFE_INTEGER,
      signal: left.signal,
    };
    let rested = performance.now();
    for await (const record of browser.store.follow(session.id, options)) {
      if (record.seq <= (session.rereadAt ?? 0)) continue;
      const { start, length } = log.add(record, full || record.seq === hit?.seq);
      if (record.seq === hit?.seq)
        pager.goTo(
          start + Math.max(0, page.lines.slice(start, start + length).findIndex(hasWord) - 3),
          words,
        );
      pager.note = record.seq < session.revision ? "reading…" : "";
      browser.redraw();
      if (performance.now() - rested < SLICE_MS) continue;
      await nextTurn();
      if (left.signal.aborted) return;
      rested = performance.now();
    }
  };
  browser.meanwhile(fill(), left.signal);
  await browser.show(pager).finally(() => left.abort());
  return next;
}

export async function showConversation(
  browser: Browser,
  first: Summary,
  opening: Opening = {},
): Promise<void> {
  let next = await read(browser, first, opening);
  while (next) next = await read(browser, ...next);
}
