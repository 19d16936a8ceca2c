/** Links from a search result to its message, and makes sure that the session page shows the matched words. */

import type { Hit } from "../catalog/text/find-text.js";
import type { Part } from "../model/message.js";
import type { SessionRecord } from "../model/records.js";
import { slice } from "../model/text.js";
import { outputOf, SHOWN_CHARS } from "../operations/export/blocks.js";
import type { Copy } from "../operations/export/copy.js";
import { html, type Markup } from "../operations/export/html/markup.js";
import { type RequestContext, recordPath, sessionPath } from "./request-context.js";

/** How much of the snippet after its last match goes into the address, to tell that match from others. */
const TRAILING_CHARS = 24;
/** How much text is shown on each side of a match that the message's usual rendering leaves out. */
const EXCERPT_CHARS = 600;
const MAX_MARKS = 20;

export interface SearchHit {
  /** The record that matched. */
  seq: number;
  /** The `seq` of the entry that shows the record. */
  entry: number;
  /** The passage that the search result showed, followed by each matched word. May be empty. */
  marks: string[];
}

export function hitPath({ sessionId, seq, role, snippet, highlights }: Hit): string {
  if (role === "title") return sessionPath(sessionId);
  const words = new Set(highlights.map(([start, end]) => snippet.slice(start, end)));
  const end = (highlights.at(-1)?.[1] ?? 0) + TRAILING_CHARS;
  const passage = slice(snippet, highlights[0]?.[0] ?? 0, end).replace(/…$/, "");
  const mark = words.size > 0 ? [passage, ...words].join("\n") : undefined;
  return recordPath(sessionId, seq, mark);
}

export const marksOf = (request: RequestContext): string[] =>
  (request.param("mark") ?? "")
    .split("\n")
    .map((mark) => mark.trim())
    .filter(Boolean)
    .slice(0, MAX_MARKS);

const stringsIn = (value: unknown): string[] =>
  typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [String(value)];

function partText(part: Part, blob: Copy["blob"]): string[] {
  if (part.type === "tool_result") return [outputOf(part, blob)];
  if (part.type === "tool_call") return [part.name, ...stringsIn(part.input ?? "")];
  return "text" in part ? [part.text] : [];
}

/** Returns a record's text with nothing cut or formatted. */
export function wholeText(record: SessionRecord | undefined, blob: Copy["blob"]): string {
  if (record?.type === "message") return record.content.flatMap((part) => partText(part, blob)).join("\n");
  if (record?.type === "compaction") return record.summary;
  return (record?.type === "foreign" && record.text) || "";
}

/** A snippet has one space for any run of white space. */
const patternOf = (mark: string) =>
  new RegExp(mark.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replace(/\s+/g, "\\s+"));

/**
 * Wraps the markup of the entry that matched. The page's script marks the words in it. If the markup lacks
 * them, as when they are in the middle of a very long output, an excerpt of `text` comes first.
 */
export function withHit(markup: Markup, { marks }: SearchHit, text: string): Markup {
  const shown = markup.source.replace(/<[^>]*>/g, "");
  const isShown = (mark: string) => patternOf(html`${mark}`.source).test(shown);
  // Formatting can break up the passage, so its absence matters only if the text was cut.
  const needed = marks.slice(text.length > SHOWN_CHARS ? 0 : 1);
  const place = marks.map((mark) => text.search(patternOf(mark))).find((index) => index >= 0);
  const excerpt =
    place !== undefined &&
    !needed.every(isShown) &&
    html`<details class="tool" open><summary><b>The text that matched</b></summary><pre tabindex="0"><code>${slice(text, Math.max(0, place - EXCERPT_CHARS), place + EXCERPT_CHARS)}</code></pre></details>`;
  const patterns = JSON.stringify(marks.map((mark) => patternOf(mark).source));
  return html`<div class="hit" id="hit" data-patterns="${patterns}">${excerpt}${markup}</div>`;
}
