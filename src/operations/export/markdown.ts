/**
 * A session as Markdown. Whatever renders it may run HTML and fetch images, so stored text is quoted only
 * if it holds neither, and is otherwise fenced. A quote or a fence also keeps it from passing for a heading.
 */
import MarkdownIt, { type Token } from "markdown-it";
import { isMedia, type MediaPart } from "../../model/message.js";
import { type Block, blocksOf, capped, outputOf, SHOWN_CHARS, type ToolUse } from "./blocks.js";
import { viewOf } from "./calls.js";
import type { Copy } from "./copy.js";
import { circumstances, maskingNote, moment, outcome, totals, visible } from "./labels.js";
import { type Overview, overviewOf } from "./overview.js";

/** Renderers with and without tables disagree on where a code span ends. Text must be harmless to both. */
const READERS = [new MarkdownIt("commonmark"), new MarkdownIt({ html: true })];
for (const reader of READERS) reader.validateLink = () => true;

/** Below the depth at which a reader stops looking. */
const MAX_LEVEL = 12;

function isHarmless(token: Token): boolean {
  if (token.level > MAX_LEVEL || token.type === "image" || token.type.startsWith("html")) return false;
  if (token.type === "text") return !/<[A-Za-z/!?]|!\[/.test(token.content);
  if (token.type === "link_open")
    return /^(?:https?:|mailto:|[^:]*(?:\/|$))/i.test(String(token.attrGet("href")));
  return token.children?.every(isHarmless) ?? true;
}

function fenced(text: string, language = ""): string {
  const shown = visible(text).trimEnd();
  const longest = (shown.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${shown}\n${fence}\n\n`;
}

/** What a model wrote is Markdown, and stays so where that is safe. */
function prose(text: string): string {
  if (text.length > SHOWN_CHARS) return fenced(text);
  const quote = `> ${visible(text).trimEnd().replaceAll("\n", "\n> ")}\n\n`;
  const harmless = READERS.every((reader) => {
    // A link's definition would reach into every other message.
    const env: { references?: never } = {};
    return reader.parse(quote, env).every(isHarmless) && !env.references;
  });
  return harmless ? quote : fenced(text);
}

/** What a person typed is shown to the letter. */
const typed = (text: string): string =>
  /[\\<&*_[#|~`$]|^[ \t>+=-]|^\d+[.)]|[^\n]\n[^\n]/m.test(text) ? fenced(text) : prose(text);

/** One line that is plain text both in Markdown and in HTML. */
const inline = (text: string): string =>
  visible(text)
    .replace(/\s+/g, " ")
    .replace(/[\\<>&*[\]#|~`$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, (char) => `&#${char.charCodeAt(0)};`);

const folded = (summary: string, body: string) =>
  `<details>\n<summary>${inline(summary)}</summary>\n\n${body}</details>\n\n`;

const attachment = ({ type, mediaType, url }: MediaPart) =>
  `*(${inline([type, mediaType, url?.slice(0, 200)].filter(Boolean).join(", "))})*\n\n`;

function toolUse({ call, result }: ToolUse, copy: Copy, workdir?: string): string {
  const view = call && viewOf(call, workdir);
  const output = result ? outputOf(result, copy.blob) : "";
  const body = [
    ...(view?.listings ?? []).map(({ text, language }) => fenced(capped(text), language)),
    output.trim() && fenced(capped(output)),
    ...(result?.content.filter(isMedia).map(attachment) ?? []),
  ];
  const summary = [call?.name ?? result?.name ?? "Result", view?.subject, outcome(result)];
  return folded(summary.filter(Boolean).join(" · "), body.join(""));
}

function render(block: Block, copy: Copy, { state, abandoned }: Overview): string {
  const notes = [moment(block.time), abandoned.has(block.seq) && "later rewound"].filter(Boolean).join(" · ");
  switch (block.kind) {
    case "prompt":
      return `## ${block.speaker} · ${notes}\n\n${typed(block.text)}${block.media.map(attachment).join("")}`;
    case "reply":
      return `**${block.speaker}** · ${notes}\n\n${prose(block.text)}`;
    case "aside":
      return folded(block.label, block.prose ? prose(block.text) : fenced(block.text));
    case "media":
      return attachment(block.part);
    case "tool":
      return toolUse(block, copy, state.workdir);
    case "compaction":
      return folded("The history was compacted", prose(block.summary));
    case "rewind":
      return "*The conversation was rewound, and goes on from an earlier point.*\n\n";
  }
}

export function* markdown(copy: Copy): Generator<string> {
  for (const [index, session] of copy.sessions.entries()) {
    const overview = overviewOf(session);
    const note = maskingNote(overview);
    yield `\n# ${index > 0 ? "Child session: " : ""}${inline(overview.title)}\n\n`;
    if (note && index === 0) yield `**${note}**\n\n`;
    const facts = [...circumstances(overview), ...totals(overview)];
    yield `${facts.map(([label, value]) => `- ${label}: ${inline(value)}\n`).join("")}\n`;
    for (const block of blocksOf(overview)) yield render(block, copy, overview);
  }
}
