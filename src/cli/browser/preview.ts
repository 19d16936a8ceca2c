/** The pane beside the session list: the selected session's details, and its last messages or search hits. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Hit } from "../../catalog/text/find-text.js";
import { isOutput } from "../../integrations/recorder/recording.js";
import { compact, localTime } from "../../model/figures.js";
import { textOf } from "../../model/message.js";
import type { SessionRecord } from "../../model/records.js";
import type { Summary } from "../../model/summary.js";
import { clip, plural } from "../../model/text.js";
import { totalTokens } from "../../model/usage.js";
import { recordGist } from "../print/records.js";
import { cut } from "../print/width.js";
import { safeLine } from "../safe-text.js";
import type { Browser } from "./browser.js";
import { type ScreenSize, wrap } from "./view.js";

const MESSAGES = 40;
/** The delay before a session is read, so that scrolling past it reads nothing. */
const SETTLE_MS = 60;
const ROWS_PER_MESSAGE = 3;
const SPEAKER_WIDTH = 10;

type Entry = { who: string; text: string; talk: boolean };

function entriesOf(record: SessionRecord): Entry[] {
  if (record.type !== "message") return [];
  // For a recorded program's output, the last lines say the most about its progress.
  if (isOutput(record)) {
    const lines = textOf(record.content).trimEnd().split("\n").slice(-MESSAGES);
    return lines.map((line) => ({ who: "output", text: safeLine(clip(line, 600)), talk: false }));
  }
  const said =
    record.voice === "injected" || record.role === "system" ? "" : (record.typed ?? textOf(record.content));
  const text = said ? clip(said.trim(), 600) : recordGist(record).slice(record.role.length + 2);
  const line = safeLine(text).replace(/ +/g, " ").trim();
  return line ? [{ who: record.role, text: line, talk: said !== "" }] : [];
}

export class Preview {
  readonly #browser: Browser;
  #id: string | undefined;
  #entries: Entry[] = [];
  #reading = new AbortController();

  constructor(browser: Browser) {
    this.#browser = browser;
  }

  stop(): void {
    this.#reading.abort();
    this.#id = undefined;
  }

  rows(session: Summary, hits: Hit[] | undefined, { width, height }: ScreenSize): string[] {
    const browser = this.#browser;
    const { id, model, messages, usage, workdir, updatedAt, name, title } = browser.masked(session);
    const tokens = totalTokens(usage);
    const facts = [
      [name && title],
      [id, model, plural(messages, "message"), tokens > 0 && `${compact(tokens)} tokens`],
      [localTime(updatedAt), workdir],
    ]
      .map((words) => browser.paint("dim", safeLine(words.filter(Boolean).join(" · "))))
      .filter(Boolean);
    const room = height - facts.length;
    const row = ({ who, text, talk }: Entry) => {
      const speaker = browser.paint(
        talk ? (who === "user" ? "green" : "cyan") : "dim",
        who.padEnd(SPEAKER_WIDTH),
      );
      const rest = width - SPEAKER_WIDTH;
      const rows = talk ? wrap(text, rest) : [browser.paint("dim", text)];
      const shown = [
        ...rows.slice(0, ROWS_PER_MESSAGE - 1),
        rows.slice(ROWS_PER_MESSAGE - 1, ROWS_PER_MESSAGE + 1).join(" "),
      ];
      return shown
        .filter(Boolean)
        .map((line, index) => (index ? " ".repeat(SPEAKER_WIDTH) : speaker) + cut(line, rest));
    };
    if (hits?.length) {
      const matches = hits
        .slice(0, room)
        .flatMap((hit) => row({ who: hit.role, text: this.#marked(hit), talk: true }));
      return [...facts, ...matches].slice(0, height);
    }
    if (session.id !== this.#id) this.#start(session.id);
    const last: string[] = [];
    for (const entry of this.#entries.toReversed()) {
      const rows = row(entry);
      if (last.length + rows.length > room) break;
      last.unshift(...rows);
    }
    return [...facts, ...last].slice(0, height);
  }

  #marked({ snippet, highlights }: Hit): string {
    const cuts = [0, ...highlights.flat(), snippet.length];
    return cuts
      .slice(1)
      .map((end, index) =>
        this.#browser.paint(index % 2 ? "mark" : undefined, safeLine(snippet.slice(cuts[index], end))),
      )
      .join("");
  }

  #start(id: string): void {
    this.stop();
    const browser = this.#browser;
    const reading = new AbortController();
    const entries: Entry[] = [];
    this.#id = id;
    this.#reading = reading;
    this.#entries = entries;
    const { signal } = reading;
    const fill = async () => {
      await sleep(SETTLE_MS, undefined, { signal });
      for await (const record of browser.store.follow(id, { last: MESSAGES, signal })) {
        entries.push(...entriesOf(record));
        entries.splice(0, entries.length - MESSAGES);
        browser.redraw();
      }
    };
    browser.inBackground(fill(), signal);
  }
}
