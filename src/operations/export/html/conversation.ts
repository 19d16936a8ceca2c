/** Renders one block of a conversation (a prompt, reply, tool call and so on) as HTML. */

import { isMedia } from "../../../model/message.js";
import { countLines, gist, plural } from "../../../model/text.js";
import { type Block, capped, outputOf, type ToolUse } from "../blocks.js";
import { type CallListing, viewOf } from "../calls.js";
import type { Copy } from "../copy.js";
import { outcome } from "../labels.js";
import { html, type Markup, media } from "./markup.js";
import { codeBlock, FOCUSABLE, prose, typed } from "./prose.js";

/** A diff of up to this many lines is expanded by default. */
const OPEN_DIFF_LINES = 24;

/** Whether text may be taller than its box in a narrow window. */
const isLong = (text: string) => text.length > 400 || countLines(text) > 10;

function changeCounts(diff: CallListing): Markup {
  const count = (sign: RegExp) => diff.text.match(sign)?.length ?? 0;
  return html`<ins>+${count(/^\+/gm)}</ins> <del>−${count(/^-/gm)}</del>`;
}

function toolUse({ call, result }: ToolUse, { blob, workdir, isRunning }: BlockView): Markup {
  const view = call && viewOf(call, workdir);
  const output = result ? outputOf(result, blob).trimEnd() : "";
  const images = result?.content.filter(isMedia).map((part) => media(part, blob)) ?? [];
  const trouble = !result && isRunning ? "running" : outcome(result);
  const diff = view?.listings.find(({ language }) => language === "diff");
  const open = !trouble && (images.length > 0 || (diff && countLines(diff.text + output) <= OPEN_DIFF_LINES));
  const size = diff ? changeCounts(diff) : output && plural(countLines(output), "line");
  const summary = html`<b>${call?.name ?? result?.name ?? "Result"}</b><code>${view?.subject}</code><small>${trouble ?? size}</small>`;
  const listings = view?.listings.map(({ text, language, changes }) =>
    codeBlock(capped(text), language, changes),
  );
  const printed =
    output &&
    html`<div class="output">${codeBlock(capped(output), trouble ? "" : view?.outputLanguage)}</div>`;
  return html`<details class="tool${result && trouble && " failed"}"${open && " open"}><summary>${summary}</summary>${listings}${printed}${images}</details>`;
}

const aside = (label: string, text: string, body: Markup) =>
  html`<details class="aside"><summary><b>${label}</b><span>${gist(text, 160).replaceAll("**", "")}</span></summary><div class="prose"${isLong(text) && FOCUSABLE}>${body}</div></details>`;

/** How a page shows its blocks. The site and an export differ in their links and their time zone. */
export interface BlockView {
  blob: Copy["blob"];
  workdir: string | undefined;
  /** Whether a rewind removed the block from the conversation. */
  abandoned: boolean;
  /** Whether the block's turn is under way, so that a call with no result is still running. */
  isRunning?: boolean;
  formatTime(time: string): string;
  /** Returns the element id and the address of the prompt in record `seq`. */
  promptLink(seq: number): { id: string; href: string; label?: string };
}

export function blockMarkup(block: Block, view: BlockView): Markup {
  switch (block.kind) {
    case "prompt": {
      const { id, href, label } = view.promptLink(block.seq);
      const facts = [label, view.abandoned && "later rewound", view.formatTime(block.time)].filter(Boolean);
      const images = block.media.map((part) => media(part, view.blob));
      const mayScroll = images.length > 0 || isLong(block.text);
      return html`<article class="prompt" id="${id}"><header><b>${block.speaker}</b><a href="${href}">${facts.join(" · ")}</a></header><div class="prose"${mayScroll && FOCUSABLE}>${typed(block.text)}${images}</div></article>`;
    }
    case "reply":
      return html`<div class="reply prose">${block.speaker !== "Assistant" && html`<b>${block.speaker}</b>`}${prose(block.text)}</div>`;
    case "aside":
      return aside(block.label, block.text, block.prose ? prose(block.text) : codeBlock(block.text));
    case "media":
      return media(block.part, view.blob);
    case "tool":
      return toolUse(block, view);
    case "compaction":
      return html`<p class="break">The history was compacted</p>${block.summary && aside("Summary", block.summary, prose(block.summary))}`;
    case "rewind":
      return html`<p class="break">Rewound to an earlier point</p>`;
  }
}
